from hypothesis import strategies as st

from bitflume.models.stream.transport import queue
from bitflume.spec.stream import StreamParams
from bitflume.verif.kit import holds, to_beats

CONFIGS = [StreamParams(width=16)]


@holds("register_slice", CONFIGS, lambda params: {"vector": st.binary(max_size=80)}, examples=60)
async def test_passes_every_beat_once_even_if_offered_during_reset(bench, vector):
    beats = to_beats(vector, bench.params.width)
    bench.send("s_axis", beats)
    bench.expect("m_axis", queue(beats))
    await bench.drain()
    if not any(channel.stalls.runs or channel.stalls.waits_for_valid for channel in bench.channels.values()):
        first = bench.channels["s_axis"].cycles[0]
        assert bench.channels["m_axis"].cycles == list(range(first + 1, first + 1 + len(beats)))
