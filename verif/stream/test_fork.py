from hypothesis import strategies as st

from bitflume.models.stream.transport import fork
from bitflume.spec.stream import BranchParams
from bitflume.verif.kit import holds, to_beats

CONFIGS = [BranchParams(width=16, ways=3)]


@holds("fork", CONFIGS, lambda params: {"vector": st.binary(max_size=60)})
async def test_every_output_gets_every_beat(bench, vector):
    beats = to_beats(vector, bench.params.width)
    bench.send("s_axis", beats)
    for way, copy in enumerate(fork(beats, bench.params.ways)):
        bench.expect(f"m_axis_{way}", copy)
    await bench.drain()
