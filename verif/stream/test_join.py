from hypothesis import strategies as st

from bitflume.models.stream.transport import join
from bitflume.spec.stream import BranchParams
from bitflume.verif.kit import holds

CONFIGS = [BranchParams(width=8, ways=3)]


def rows_of_beats(params):
    beat = st.fixed_dictionaries({"data": st.integers(0, 2**params.width - 1), "last": st.integers(0, 1)})
    return {"rows": st.lists(st.tuples(*[beat] * params.ways), min_size=1, max_size=30)}


@holds("join", CONFIGS, rows_of_beats)
async def test_pairs_beats_by_position(bench, rows):
    streams = [list(beats) for beats in zip(*rows, strict=True)]
    for way, beats in enumerate(streams):
        bench.send(f"s_axis_{way}", beats)
    bench.expect("m_axis", join(streams, bench.params.width))
    await bench.drain()
