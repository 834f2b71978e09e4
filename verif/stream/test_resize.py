from hypothesis import strategies as st

from bitflume.models.stream.transport import frame
from bitflume.spec.stream import ResizeParams
from bitflume.verif.kit import holds, to_beats

CONFIGS = [ResizeParams(16, 48), ResizeParams(48, 16)]


@holds("resize", CONFIGS, lambda params: {"vectors": st.lists(st.binary(max_size=40), max_size=6)})
async def test_carries_the_same_vectors(bench, vectors):
    for vector in vectors:
        bench.send("s_axis", to_beats(vector, bench.params.in_width))
        bench.expect("m_axis", frame(vector, bench.params.out_width))
    await bench.drain()
    if not any(channel.stalls.runs or channel.stalls.waits_for_valid for channel in bench.channels.values()):
        narrow = bench.channels["s_axis" if bench.params.in_width < bench.params.out_width else "m_axis"]
        assert not vectors or narrow.cycles[-1] - narrow.cycles[0] == len(narrow.cycles) - 1
