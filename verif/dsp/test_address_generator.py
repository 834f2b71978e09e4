from hypothesis import strategies as st

from bitflume.models.dsp.address_generator import addresses
from bitflume.spec.dsp import AddressParams, Sweep
from bitflume.verif.dsp.integers import words
from bitflume.verif.kit import holds


def submit(bench, sweeps):
    bench.send("s_axis", [sweep._asdict() for sweep in sweeps])
    rows = [row for sweep in sweeps for row in addresses(sweep, bench.params)]
    bench.expect("m_axis", [beat for row in rows for beat in words(row, bench.params.width)])


def some_sweeps(params):
    word, few = st.integers(0, (1 << params.width) - 1), st.integers(0, 5)
    return {"sweeps": st.lists(st.builds(Sweep, word, few, word, few, word), max_size=5)}


@holds("address_generator", [AddressParams()], some_sweeps)
async def test_equals_the_model(bench, sweeps):
    submit(bench, sweeps)
    await bench.drain()


@holds("address_generator", [AddressParams()], stalls=False)
async def test_gives_an_address_a_cycle(bench):
    bench.send("s_axis", [Sweep(9, 65535, 2, 65535)._asdict()])
    assert [beat["data"] for beat in await bench.receive("m_axis", 3)] == [9, 11, 13]
    await bench.reset()
    submit(bench, [Sweep(5, 3, 65535, 2, 10), Sweep(0, 1), Sweep(7, 1, rows=2, pitch=1)])
    await bench.drain()
    channel = bench.channels["m_axis"]
    assert [beat["data"] for beat in channel.beats] == [5, 4, 3, 15, 14, 13, 0, 7, 8]
    assert channel.cycles[-1] - channel.cycles[0] == 8
