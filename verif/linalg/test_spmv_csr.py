import itertools

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.sparse import csr_array

from bitflume.models.linalg.spmv_csr import errors, spmv_csr
from bitflume.spec.spmv_csr import INDEX_BITS, INDEX_DTYPE, CsrError, CsrParams
from bitflume.spec.stream import BEAT_BITS
from bitflume.verif.kit import float_vectors, holds, to_beats
from bitflume.verif.linalg.matrices import FAULT_CASES, products

# Caches of two and four lines, and short segments, so that small matrices miss, fold and fill the buffer.
FREE = CsrParams(dtype="f32", order="free", lanes=4, cache=32, segment=8)
SEQUENTIAL = CsrParams(dtype="f64", order="sequential", lanes=2, cache=32, segment=8)
OTHERS = [
    CsrParams(dtype="f64", order="free", lanes=8, cache=64, segment=16),
    CsrParams(dtype="f32", order="sequential", lanes=8, cache=64, segment=8),
    CsrParams(dtype="f64", order="free", lanes=2, cache=32, segment=24),
    CsrParams(),
]


# row_ptr, col_ind and the number of values, for five columns.
BAD_JOBS = [
    ([], [], 0, CsrError.ROW_PTR),
    ([1, 3], [0, 1], 2, CsrError.ROW_PTR),
    ([0, 2, 1, 3], [0, 1, 2], 3, CsrError.ROW_PTR),
    ([0, -1], [], 0, CsrError.ROW_PTR),
    ([0], [0], 1, CsrError.LENGTH),
    ([0, 2], [0] * 3, 3, CsrError.LENGTH),
    ([0, 4], [0] * 9, 9, CsrError.LENGTH),
    ([0, 3], [0] * 2, 2, CsrError.LENGTH),
    ([0, 5, 2**31 - 1], [0] * 4, 4, CsrError.LENGTH),
    ([0, 2], [0] * 2, 7, CsrError.LENGTH),
    ([0, 2], [0, 5], 2, CsrError.COLUMN),
    ([0, 2], [-1, 0], 2, CsrError.COLUMN),
]


class Host:
    """Sends jobs, and answers their fetches."""

    def __init__(self, bench):
        self.bench, self.params = bench, bench.params
        self.x = None
        self.answer = lambda elements: elements
        bench.start(self.serve())

    async def serve(self):
        size = self.params.line_elements
        while True:
            [fetch] = await self.bench.receive("m_axis_fetch", 1)
            assert 0 < fetch["count"] <= -(-len(self.x) // size) - fetch["start"], "a fetch lies outside x"
            elements = self.x[fetch["start"] * size :][: fetch["count"] * size]
            self.bench.send("s_axis_x", to_beats(self.answer(elements), BEAT_BITS))

    async def run(self, row_ptr, col_ind, values, x):
        """Returns the job's errors. Its y may still be on the way, so that the next job overlaps it."""
        params, width = self.params, self.params.format.width
        self.x = x.astype(params.format.dtype)
        self.bench.send("s_axis_columns", [{"data": len(x)}])
        self.bench.send("s_axis_row_ptr", to_beats(row_ptr.astype(INDEX_DTYPE), INDEX_BITS))
        self.bench.send("s_axis_col_ind", to_beats(col_ind.astype(INDEX_DTYPE), INDEX_BITS * params.lanes))
        self.bench.send("s_axis_values", to_beats(values.astype(params.format.dtype), width * params.lanes))
        [beat] = await self.bench.receive("m_axis_errors", 1)
        return CsrError(beat["data"])

    async def multiply(self, matrix, x):
        dtype = self.params.format.dtype
        arrays = matrix.indptr, matrix.indices, matrix.data.astype(dtype), x.astype(dtype)
        self.bench.expect("m_axis_y", to_beats(spmv_csr(*arrays, self.params), self.params.format.width))
        assert not await self.run(*arrays)

    async def fail(self, row_ptr, col_ind, values, x):
        """A bad job still gives an element for each row."""
        beats = to_beats(np.zeros(max(len(row_ptr) - 1, 0), self.params.format.dtype), self.params.format.width)
        self.bench.expect("m_axis_y", [{"keep": beat["keep"], "last": beat["last"]} for beat in beats])
        return await self.run(row_ptr, col_ind, values, x)


@st.composite
def ragged(draw, params):
    """Rows whose lengths lie about the sizes that matter, with unsorted and repeated columns."""
    edges = [params.lanes, params.segment, 2 * params.segment]
    near = st.builds(int.__add__, st.sampled_from(edges), st.integers(-1, 1))
    lengths = draw(st.lists(st.integers(0, 3) | near | st.integers(0, 30), max_size=24))
    row_ptr, columns = np.cumsum([0, *lengths]), draw(st.integers(1, 4 * min(params.cache, 64)))
    col_ind = np.random.default_rng(draw(st.integers(0, 2**32 - 1))).integers(columns, size=row_ptr[-1])
    values, x = draw(float_vectors(params.format, len(col_ind))), draw(float_vectors(params.format, columns))
    return csr_array((values, col_ind, row_ptr), (len(lengths), columns)), x


def with_rows(lengths):
    values = np.random.default_rng(0).standard_normal(sum(lengths))
    return csr_array((values, np.arange(len(values)) % 7, np.cumsum([0, *lengths]))), values[:7]


def jobs(params):
    return {"jobs": st.lists(ragged(params) | products(params.format, 48), min_size=1, max_size=2)}


@st.composite
def damaged(draw, params):
    matrix, x = draw(ragged(params))
    arrays = [matrix.indptr.copy(), matrix.indices.copy(), matrix.data]
    for which in draw(st.lists(st.integers(0, 2), min_size=1, max_size=2)):
        array = arrays[which]
        if which < 2 and len(array) and draw(st.booleans()):
            position = draw(st.integers(0, len(array) - 1) | st.just(len(array) - 1))
            near = [int(array[position]) - 1, int(array[position]) + 1, len(x)]
            array[position] = np.int64(draw(st.sampled_from([*near, -1, 2**31 - 1, -(2**31), 0]))).astype(INDEX_DTYPE)
        else:
            length = max(0, len(array) + draw(st.integers(-9, 9) | st.just(-len(array))))
            arrays[which] = np.pad(array, (0, 9), "edge" if len(array) else "constant")[:length]
    return *arrays, x


async def equals_the_model(bench, jobs):
    host = Host(bench)
    for matrix, x in jobs:
        await host.multiply(matrix, x)
    await bench.drain()


@holds("spmv_csr", [FREE, SEQUENTIAL], jobs, examples=10, max_cycles=60_000)
async def test_equals_the_model(bench, jobs):
    await equals_the_model(bench, jobs)


@pytest.mark.long
@holds("spmv_csr", OTHERS, jobs, examples=40, max_cycles=60_000)
async def test_other_sizes_equal_the_model(bench, jobs):
    await equals_the_model(bench, jobs)


@holds("spmv_csr", [FREE], stalls=False)
async def test_cases_that_broke_other_designs(bench):
    await equals_the_model(bench, FAULT_CASES.values())


@holds("spmv_csr", [FREE], stalls=False)
async def test_waits_when_y_is_not_taken(bench):
    """First the results fill up, with empty rows, and then the buffer of products does."""
    y = bench.channels["m_axis_y"]
    y.pauses = itertools.chain([True] * 350, y.pauses)
    await equals_the_model(bench, [with_rows([0, 0, 1] * (bench.params.buffered_chunks // 5) + [16] * 30)])


@holds("spmv_csr", [SEQUENTIAL], stalls=False)
async def test_a_row_longer_than_the_buffer_is_still_summed_left_to_right(bench):
    await equals_the_model(bench, [with_rows([5, bench.params.buffered_chunks * bench.params.lanes + 3, 0, 2])])


@pytest.mark.long
@holds("spmv_csr", [FREE, SEQUENTIAL], examples=1, stalls=False)
async def test_columns_reach_every_bit_of_an_index(bench):
    """x is too long to hold, so each element is its own index, modulo a prime."""
    params, columns, prime = bench.params, 2**31 - 1, 1_000_003
    dtype, width, size = params.format.dtype, params.format.width, params.line_elements

    async def serve():
        while True:
            [fetch] = await bench.receive("m_axis_fetch", 1)
            indices = np.arange(fetch["start"] * size, (fetch["start"] + fetch["count"]) * size)
            bench.send("s_axis_x", to_beats((indices % prime).astype(dtype), BEAT_BITS))

    bench.start(serve())
    flipped = [index ^ 1 << bit for index in (0, columns - 1) for bit in range(1, 31)]
    col_ind = np.array([each for index in flipped for each in (index, 0, index, columns - 1)], INDEX_DTYPE)
    for indices in (col_ind, np.roll(col_ind, 1)):
        bench.send("s_axis_columns", [{"data": columns}])
        bench.send("s_axis_row_ptr", to_beats(np.arange(len(indices) + 1, dtype=INDEX_DTYPE), INDEX_BITS))
        bench.send("s_axis_col_ind", to_beats(indices, INDEX_BITS * params.lanes))
        bench.send("s_axis_values", to_beats(np.ones(len(indices), dtype), width * params.lanes))
        bench.expect("m_axis_y", to_beats((indices % prime).astype(dtype), width))
        bench.expect("m_axis_errors", [{"data": 0}])
    await bench.drain()


@holds("spmv_csr", [FREE], lambda params: {"bad": st.lists(damaged(params), min_size=1, max_size=3)}, examples=8)
async def test_reports_a_bad_job_and_takes_the_next(bench, bad):
    host = Host(bench)
    for row_ptr, col_ind, values, x in bad:
        assert await host.fail(row_ptr, col_ind, values, x) == errors(row_ptr, col_ind, values, len(x))
    await host.multiply(*FAULT_CASES["4x5"])
    await bench.drain()


@holds("spmv_csr", [FREE], stalls=False)
async def test_reports_each_kind_of_error(bench):
    host, (matrix, x) = Host(bench), FAULT_CASES["one dense row"]
    for row_ptr, col_ind, entries, error in BAD_JOBS:
        assert await host.fail(np.array(row_ptr), np.array(col_ind), np.ones(entries), x[:5]) == error
    right = host.answer
    for host.answer in (
        lambda elements: elements[:0],
        lambda elements: elements[:1],
        lambda elements: np.tile(elements, 3),
    ):
        assert await host.fail(matrix.indptr, matrix.indices, matrix.data, x) == CsrError.FETCH
    host.answer = right
    await host.multiply(matrix, x)
    await bench.drain()
