from hypothesis import strategies as st

from bitflume.models.stream.transport import queue
from bitflume.spec.stream import FifoParams
from bitflume.verif.kit import holds, to_beats

LEAST, DEEP = FifoParams(width=16, depth=2), FifoParams(width=16, depth=16)


@holds("fifo", [LEAST, DEEP], lambda params: {"vectors": st.lists(st.binary(max_size=60), max_size=6)})
async def test_passes_every_beat_in_order(bench, vectors):
    beats = [beat for vector in vectors for beat in to_beats(vector, bench.params.width)]
    bench.send("s_axis", beats)
    bench.expect("m_axis", queue(beats))
    await bench.drain()


@holds("fifo", [FifoParams(width=8, depth=4), DEEP], stalls=False)
async def test_holds_its_depth_and_then_runs_at_full_rate(bench):
    bench.send("s_axis", to_beats(b"lost in a reset" * 4, bench.params.width))
    await bench.wait(30)
    await bench.reset()
    beats = to_beats(bytes(range(100)), bench.params.width)
    bench.send("s_axis", beats)
    await bench.wait(30)
    assert len(bench.channels["s_axis"].beats) == bench.params.depth + 1
    bench.expect("m_axis", queue(beats))
    await bench.drain()
    cycles = bench.channels["m_axis"].cycles
    assert cycles[-1] - cycles[0] == len(beats) - 1
