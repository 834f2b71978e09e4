"""The kit does not take a block that stalls have made slow for one that hangs."""

from bitflume.spec.stream import StreamParams
from bitflume.verif.kit import Stalls, Timing, holds, to_beats


@holds("register_slice", [StreamParams(width=16)], examples=1, stalls=False)
async def test_an_example_goes_on_while_beats_move(bench):
    async def job():
        beats = to_beats(bytes(range(20)), 16)
        bench.send("s_axis", beats)
        bench.expect("m_axis", beats)
        await bench.drain(linger=1)

    slow, outer, bench.tasks = Timing(stalls=(Stalls(((30, 2),)),)), bench.tasks, []
    assert await bench.attempt(job, slow, 70)
    assert not await bench.attempt(job, slow, 70, spells=30)
    bench.tasks = outer
