"""Whatever the stencil engine offers for a nest must mean what the nest does. Launches run on the block's model."""

import functools
import operator
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bitflume.compiler.fortran import read_fortran
from bitflume.compiler.schedule.stencil import Target, offer
from bitflume.compiler.schedule.tasks import Region
from bitflume.models.nest import interpret
from bitflume.platforms import load_card
from bitflume.spec.errors import InputError
from bitflume.spec.host import Check, HostProgram, Launch, Storage, walk
from bitflume.spec.index import ONE, ZERO, Index, maximum
from bitflume.spec.nest import I32, BlockBuilder, Dimension, Loop, Routine, Variable
from bitflume.verif.stencil.programs import ModelRunner

CARD = load_card("u55c")
EXAMPLES = Path(__file__).parents[2] / "examples"


def offered(routine, card=CARD):
    """For all the routine's loops at once, or None."""
    loops = tuple(each for each in routine.body if isinstance(each, Loop))
    taken, found = offer(Target(card, dict.fromkeys(routine.variables, 0)), Region(routine, loops)) or (0, None)
    return found if taken == len(loops) else None


def pipeline_of(found):
    return next(each for each in walk(found.steps) if isinstance(each, Launch)).kernel.params


def carry_out(routine, found, arrays):
    """The passes that it took, or None if its condition fails."""
    storage = (
        *(Storage(name, x.type, x.size) for name, x in routine.variables.items() if x.dimensions),
        *found.temporaries,
    )
    program = HostProgram(routine, (), storage, (Check(found.condition, "falls back"), *found.steps))
    runner = ModelRunner(program)
    try:
        runner(arrays)
    except InputError as error:
        assert str(error) == "falls back"
        return None
    return len(runner.jobs)


class Drawing:
    """Nests over arrays a, b and c, the local t, and a local scalar. Many have dependences, or overrun."""

    def __init__(self, draw, kind):
        self.draw, self.kind, self.rarely = draw, kind, 0.12 if kind == "sweep" else 0.02
        self.rank, self.flat = draw.randint(2 if kind == "rows" else 1, 3), draw.random() < 0.3
        self.components, self.planar = draw.choice([1, 1, 2, 3]), draw.random() < (0.5 if kind == "sweep" else 0.9)
        self.counters = [Index.of(f"i{axis}") for axis in range(self.rank)]
        extents = [Index.of(f"n{axis}") + 4 if draw.random() < 0.8 else Index.of(12) for axis in range(self.rank)]
        self.shaped, self.component = {}, {name: draw.randrange(self.components) for name in "abct"}
        for name in "abct":
            space = [Dimension(-ONE, each + (draw.random() < 0.1)) for each in extents]
            shape = self.arranged(name, space, Dimension(ZERO, Index.of(self.components)))
            self.shaped[name] = Variable(name, I32, tuple(shape))
        self.variables = {
            name: Variable(name, I32, (Dimension(ZERO, each.size),)) if self.flat else each
            for name, each in self.shaped.items()
        } | {"s": Variable("s", I32)}

    def arranged(self, name, space, component):
        space = space[:-1] if name == "t" and self.kind == "rows" else space
        return [*space, component] if self.planar else [component, *space]

    def subscripts(self, name, reach):
        draw, counters = self.draw, self.counters
        cell = [each + draw.choice(reach) for each in counters]
        if self.kind == "rows" and draw.random() < 0.8:
            cell[-1] = counters[-1]
        if draw.random() < self.rarely:
            cell[draw.randrange(self.rank)] = draw.choice([ONE, "n0" - counters[0], counters[-1], counters[0] + 7])
        component = draw.randrange(self.components) if draw.random() < 0.2 else self.component[name]
        cell = self.arranged(name, cell, Index.of(component))
        return [self.shaped[name].offset(cell)] if self.flat else cell

    def loop(self, axis, body, wide=False):
        draw, size = self.draw, Index.of(f"n{axis}")
        first, last = (-ONE, size + 2) if wide else (ONE + (draw.random() < 0.1), size - (draw.random() < 0.1))
        step = draw.choice([1, -1, 2, -3] if draw.random() < 2 * self.rarely else [1, -1])
        return Loop(f"i{axis}", *((first, last) if step > 0 else (last, first)), step, body)

    def nest(self, target, sources):
        draw, variables, counters = self.draw, self.variables, self.counters
        block, centre = BlockBuilder(), self.subscripts(target, [0])
        wide = target == "t" and draw.random() < 0.7  # then no later load sees what it held before
        reach = [0] if wide else draw.choice([[0], [0, 0, -1, 1], [0, -2, 1]])
        terms = [
            block.load(variables[name], () if name == "s" else self.subscripts(name, reach))
            for name in draw.choices(sources, k=3)
        ]
        terms += [block.load(variables[target], centre)] * (draw.random() < 0.3 and target != "t")
        terms += [block.position(maximum(counters[0] * 3 - counters[-1], "n0") // 2)] * (draw.random() < 0.3)
        value = functools.reduce(lambda total, term: (total << 1) - term, terms)
        block.store(target, centre, value, terms[0] < terms[1] if draw.random() < 0.2 and target != "t" else None)
        if draw.random() < 2 * self.rarely:
            other = draw.choice([target, "c"])
            block.store(other, self.subscripts(other, [0, 0, 0, 1]), functools.reduce(operator.xor, terms))
        body, axes = block.build(), self.rank - (self.kind == "rows")
        for axis in draw.sample(range(axes), axes):
            body = self.loop(axis, (body,), wide)
        return body

    def routine(self):
        body = tuple(self.nest(*each.split()) for each in self.draw.choice(PLANS[self.kind]).split(","))
        if self.kind == "rows":
            start, source = BlockBuilder(), self.draw.choice("ccca")
            cell = [each.substitute({"i0": 1, "i1": self.counters[-1]}) for each in self.subscripts(source, [0])]
            start.store("s", (), start.load(self.variables[source], cell) + 1)
            body = (self.loop(self.rank - 1, (start.build(), *body)),)
        if self.kind == "time loop" or (self.kind == "rows" and self.draw.random() < 0.3):
            body = (Loop("time", ONE, Index.of("steps"), 1, body),)
        scalars = [Variable(name, I32) for name in ("n0", "n1", "n2", "steps")]
        arrays, own = (tuple(self.variables[name] for name in names) for names in ("abc", "ts"))
        return Routine("drawn", (*scalars, *arrays), own, body)


SEVERAL = ["b a, a b", "t a, a t", "t ab, b t, a tb", "b ac, a b, c ab", "b c, a c"]
PLANS = {  # each nest's target and sources
    "sweep": ["a b", "a bc", "a abc"],
    "sequence": SEVERAL,
    "time loop": SEVERAL,
    "rows": ["a bs", "t as, a ts", "t b, a t, b as", "b a, a b"],
}


@pytest.mark.parametrize("kind", PLANS)
def test_drawn_nests_equal_the_interpreter_or_are_declined(kind, request):
    outcomes = Counter()
    for seed in range(60 * request.config.getoption("effort")):
        draw, generator = random.Random(seed), np.random.default_rng(seed)
        routine = Drawing(draw, kind).routine()
        if Region(routine, routine.body).uses_old_value("t"):
            routine = replace(routine, arguments=routine.arguments + routine.locals[:1], locals=routine.locals[1:])
        if (found := offered(routine)) is None:
            outcomes["declined"] += 1
            continue
        numbers = {name: draw.choice([0, 1, 2, 3, 3, 4, 5, 6]) for name in ("n0", "n1", "n2")}
        numbers["steps"] = draw.choice([0, 1, 2, 5, 9])
        arrays = {name: np.array([number], np.int32) for name, number in numbers.items()}
        for name in (each.name for each in routine.arguments if each.dimensions):
            size = routine.variables[name].size.evaluate(numbers)
            arrays[name] = generator.integers(1000, size=size, dtype=np.int32)
        expected = {name: each.copy() for name, each in arrays.items()}
        passes = carry_out(routine, found, arrays)
        outcomes["fell back" if passes is None else "ran" if passes else "empty"] += 1
        if passes is not None:
            interpret(routine, expected)
            assert all(np.array_equal(arrays[name], expected[name]) for name in arrays), f"seed {seed}\n{routine}"
    assert outcomes["ran"] > outcomes.total() / 10


def fortran(tmp_path, declarations, *lines):
    path = tmp_path / "routine.f90"
    path.write_text("\n".join([f"subroutine routine({declarations[0]})", *declarations[1:], *lines, "end"]) + "\n")
    return read_fortran(path)


GRIDS = ("n, m, nt, a, b, c", "real a(n, m), b(n, m), c(m)")
INTERIOR = "do j = 2, m - 1; do i = 2, n - 1; {}; end do; end do"
AVERAGE = "{0}(i, j) = 0.25 * ({1}(i - 1, j) + {1}(i + 1, j) + {1}(i, j - 1) + {1}(i, j + 1))"


@pytest.mark.parametrize(
    ("example", "lanes", "steps", "streams"),
    [("jacobi", 16, 1, 2), ("heat", 8, 1, 2), ("relax", 16, 10, 2), ("shallow_water", 16, 1, 7)],
)
def test_the_examples_fill_a_beat_and_read_each_array_once(example, lanes, steps, streams):
    pipeline = pipeline_of(offered(read_fortran(EXAMPLES / "fortran" / f"{example}.f90")))
    assert (pipeline.lanes, pipeline.steps, len(pipeline.layout.arrays)) == (lanes, steps, streams)


@pytest.mark.parametrize(
    ("declaration", "step"),
    [
        ("a(n, m)", "a(2:n-1, 2:m-1) = a(1:n-2, 2:m-1) + a(3:n, 2:m-1) + a(2:n-1, 1:m-2) + a(2:n-1, 3:m)"),
        ("a(n, m), old(n, m)", "old = a; " + INTERIOR.format(AVERAGE.format("a", "old"))),
        ("a(n, m, 2)", INTERIOR.format("a(i, j, 2) = a(i - 1, j, 1) + a(i, j + 1, 1)") + "; a(:, :, 1) = a(:, :, 2)"),
        (
            "a(n, m), f(n)",
            "do j = 1, m; r = j; f(2:) = a(2:, j) - a(:n-1, j); a(2:n-1, j) = r * f(3:) - f(2:n-1); end do",
        ),
    ],
    ids=["sections", "a copy first", "two levels in one array", "temporaries of a row"],
)
def test_time_loops_as_people_write_them_are_chained(tmp_path, declaration, step):
    routine = fortran(tmp_path, ("n, m, nt, a", f"real {declaration}"), "do it = 1, nt", step, "end do")
    pipeline = pipeline_of(offered(routine))
    assert (pipeline.lanes, pipeline.steps) == (16, 5 if "f(n)" in declaration else 10)
    assert all(name.startswith("a_") for name in (*pipeline.readers, *pipeline.writers))


def test_a_small_card_gets_a_shorter_chain():
    routine = read_fortran(EXAMPLES / "fortran" / "relax.f90")
    assert 1 < pipeline_of(offered(routine, card=load_card("zu9eg"))).steps < 8


@pytest.mark.parametrize(
    "statement",
    ["a(i, j) = a(i - 1, j) + b(i, j)", "a(i, j) = a(i, j + 1)", "c(j) = c(j) + a(i, j)", "a(i * i, j) = b(i, j)"],
)
def test_declines_dependences_and_curved_subscripts(tmp_path, statement):
    assert offered(fortran(tmp_path, GRIDS, INTERIOR.format(statement))) is None


def test_rows_follow_memory_whatever_the_order_of_the_loops(tmp_path):
    nest = "do i = n - 1, 2, -1; do j = 2, m - 1; a(i, j) = c(j) * b(i + 1, j); end do; end do"
    pipeline = pipeline_of(offered(fortran(tmp_path, GRIDS, nest)))
    assert pipeline.lanes == 16 and not pipeline.strided and len(pipeline.repeating) == 1


def test_components_that_lie_side_by_side_share_a_stream(tmp_path):
    body = "do k = 1, 5; a(k, i, j) = b(k, i - 1, j) - b(k, i, j + 1) * b(1, i, j); end do"
    routine = fortran(tmp_path, ("n, m, a, b", "real a(5, n, m), b(5, n, m)"), INTERIOR.format(body))
    pipeline = pipeline_of(offered(routine))
    assert pipeline.lanes == 2 and [each.components for each in pipeline.layout.arrays] == [5, 5]


@pytest.mark.parametrize(("width", "steps", "passes"), [(9, 5, 1), (9, 12, 3), (9, 7, 2), (5000, 4, 2), (5000, 11, 4)])
def test_an_odd_pass_works_in_place_unless_the_grid_is_tiled(tmp_path, width, steps, passes):
    there, back = (INTERIOR.format(AVERAGE.format(*pair)) for pair in ("ba", "ab"))
    routine = fortran(tmp_path, GRIDS, "do it = 1, nt", there, back, "end do")
    generator = np.random.default_rng(0)
    arrays = {name: np.array([number], np.int32) for name, number in {"n": width, "m": 4, "nt": steps}.items()}
    arrays |= {name: generator.random(4 * width, np.float32) for name in "ab"}
    expected = {name: each.copy() for name, each in arrays.items()}
    interpret(routine, expected)
    assert carry_out(routine, offered(routine), arrays) == passes
    assert all(np.array_equal(arrays[name], expected[name]) for name in "ab")


def test_a_guarded_store_of_an_early_pass_survives(tmp_path):
    body = "if (a(i, j) < 2) b(i, j) = a(i, j); a(i, j) = a(i, j) + sqrt(sqrt(sqrt(sqrt(1 / a(i, j)))))"
    routine = fortran(tmp_path, GRIDS, "do it = 1, nt", INTERIOR.format(body), "end do")
    found = offered(routine)
    arrays = {name: np.array([3], np.int32) for name in ("n", "m", "nt")}
    arrays |= {"a": np.ones(9, np.float32), "b": np.zeros(9, np.float32)}
    assert pipeline_of(found).steps == 1 and carry_out(routine, found, arrays) == 3
    assert arrays["b"][4] == 1
