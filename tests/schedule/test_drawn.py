"""Drawn routines, scheduled and run on the engines' models, equal the interpreter bit for bit."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from bitflume import compile_kernel
from bitflume.verif.fortran.nests import programs
from bitflume.verif.same_bits import assert_same_bits
from bitflume.verif.stencil.programs import ModelRunner, without_stencils

AXES = "ijk"
LONG = [pytest.mark.long, pytest.mark.timeout(3600)]


class Sweep:
    """Mostly what the line engine takes, with now and then a dependence that it must notice."""

    def __init__(self, draw):
        self.draw, self.line = draw, draw(st.sampled_from(AXES))
        self.others = [axis for axis in draw(st.permutations(AXES)) if axis != self.line]
        self.work = self.pick("d({0})", "d({0})", "e({0},{1})", "w({0})", "c({3})")
        self.hoisted = self.pick(2, 2, 1, 0) if self.work[0] == "c" else self.pick(2, 1) if self.work[0] == "e" else 2
        self.ranges = {x: self.pick(*[f"1, n{x}"] * 5, f"n{x}, 1, -1", f"2, n{x}, 2") for x in self.others}

    def pick(self, *choices):
        return self.draw(st.sampled_from(choices))

    def element(self, at, shifts):
        place = f"{at}{self.pick(*shifts):+d}"
        stray = self.pick(*[""] * 30, "+1", "-1")
        point = ",".join(place if axis == self.line else axis + stray * (axis == self.others[0]) for axis in AXES)
        work = self.work.format(place, self.others[1], self.others[0], point)
        return self.pick(f"a({point},1)", f"a({point},1)", f"a({point},2)", f"b({point})", work)

    def statement(self, at):
        x, y, z = (self.element(at, (0, -1, 1, -1, -2, 2)) for _ in range(3))
        value = self.pick(f"{x} + p*{y}", f"{x}*p - {y} + {z}", f"{x} - t", f"p + {at}", f"max({x}, t)")
        guard = self.pick(*[""] * 6, f"if ({z} > 0) ", f"if ({at} > 1) ", "if (ni > 2) ")
        return f"{guard}{self.pick(*[self.element(at, (0, 0, 0, 0, 1, -1))] * 5, 't')} = {value}"

    def loops(self, axes, body):
        return [*(f"do {axis} = {self.ranges[axis]}" for axis in axes), *body, *["end do"] * len(axes)]

    def lines(self):
        inner, end = self.others[self.hoisted :], f"n{self.line}"
        body = self.loops(inner, [self.pick("t = p", "t = p", f"t = {self.element('0', (0,))}")])
        for _ in range(self.pick(1, 2, 2, 3, 4)):
            if self.pick(True, False, False):
                body += self.loops(inner, [self.statement(self.pick("1", end)) for _ in range(self.pick(1, 2))])
            bounds = self.pick(f"1, {end}", f"1, {end}", f"2, {end}", f"{end}, 1, -1", f"{end}-1, 1, -1")
            statements = [self.statement(self.line) for _ in range(self.pick(1, 2, 3))]
            if self.pick(False, False, True):
                total = self.element(self.pick("0", "-2"), (0,))
                statements = [*statements[1:], f"{total} = {total}*p + {self.element(self.line, (0, 1))}"]
            body += [f"do {self.line} = {bounds}", *self.loops(inner, statements), "end do"]
        return self.loops(self.others[: self.hoisted], body)


@st.composite
def sweeps(draw):
    grid = "-2:ni+3, -2:nj+3, -2:nk+3"
    head = ["subroutine drawn(ni, nj, nk, a, b, w, p)", f"real a({grid}, 2), b({grid}), c({grid})"]
    head += ["real d(-2:12), e(-2:12, -2:12), w(-2:12)", "c = 0.25", "d = 0.5", "e = 0.75"]
    body = [line for _ in range(draw(st.integers(1, 2))) for line in Sweep(draw).lines()]
    return "\n".join([*head, *body, "end", ""])


def sweep_arguments(sizes):
    random, shape = np.random.default_rng(sizes), tuple(size + 6 for size in sizes)
    arrays = {
        name: random.uniform(-2, 2, each).astype("f4") for name, each in (("a", (*shape, 2)), ("b", shape), ("w", 15))
    }
    return arrays | {"p": 0.375} | {f"n{axis}": size for axis, size in zip(AXES, sizes, strict=True)}


def check(text, suffix, argument_sets, lanes, used):
    note(text)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"drawn{suffix}").write_text(text)
        kernel = compile_kernel(Path(folder, f"drawn{suffix}"))
    program = without_stencils(kernel.routine, lanes)
    for arguments in argument_sets:
        runner = ModelRunner(program)
        assert_same_bits(kernel.run(arguments, backend=runner).outputs, kernel.run(arguments, backend="model").outputs)
        used.update({(job.launch.kernel.name, program.cus) for job in runner.jobs})


def drawing(examples):
    options = {"derandomize": True, "database": None, "deadline": None, "suppress_health_check": list(HealthCheck)}
    return settings(max_examples=examples, phases=[Phase.generate], **options)


@pytest.mark.parametrize("examples", [60, pytest.param(1500, marks=LONG)])
def test_any_nest(examples):
    used = Counter()

    @drawing(examples)
    @given(programs(2), st.integers(0, 99))
    def holds(program, seed):
        sizes = [4, 3, 3], [1, 2, 0], [2, 1, 1]
        check(program.text, program.suffix, [program.arguments(each, seed) for each in sizes], 1, used)

    holds()
    assert used["threads", 1] > examples


@pytest.mark.parametrize("examples", [25, pytest.param(800, marks=LONG)])
def test_sweeps(examples):
    used = Counter()

    @drawing(examples)
    @given(sweeps(), st.sampled_from([3, 1]))
    def holds(text, lanes):
        check(text, ".f90", map(sweep_arguments, ([3, 2, 4], [1, 2, 1], [2, 0, 2])), lanes, used)

    holds()
    assert used["lines", 1] > examples // 4
