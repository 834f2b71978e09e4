"""Expressions mean in the exported Verilog what they mean in MyHDL's own simulator."""

import itertools
import random
import runpy
import subprocess

import pytest
from myhdl import Simulation, delay

from bitflume.export import elaborate, write_design
from bitflume.ip.hdl import bits

# Plain MyHDL converts each of these to something else, or not at all.
TRAPS = [
    "(a + b) >> 1",
    "(a * b) >> 4",
    "(a + b) > b",
    "a + b == c",
    "~a == 0",
    "a - b < 0",
    "(a - b) >> 2",
    "1 + (a if b[0] else c)",
    "(a << b) >> 9",
    "a * (1 << 70) >> 69",
    "a.signed() * b.signed()",
    "a.signed() < b",
    "choices[b[2:]] + choices[1][3:1]",
    "concat(*choices)[9:2]",
    "concat(a, b)[c]",
    "modbv(a - c)[7:2]",
    "c[:2]",
]
SOURCE = """
from myhdl import always_comb, concat, modbv
from bitflume.ip.hdl import module

@module
def top(a, b, c, results):
    choices = [a, b, c, a]

    @always_comb
    def compute():
{}
    return compute
"""
WIDTHS = {"a": 4, "b": 3, "c": 5}


def random_expression(draw, depth):
    if depth == 0:
        return draw.choice(["a", "b", "c", "a[3:1]", "c.signed()", "(~b)", "concat(b, a)", "3", "-5", "200"])
    left, right = (f"int({random_expression(draw, draw.randrange(depth))})" for _ in range(2))
    forms = [f"({left} {operator} {right})" for operator in ("+", "-", "*", "&", "|", "^", "<", ">=", "==")]
    forms += [f"({left} >> int(b))", f"({left} << int(b))", f"(-{left})", f"({left} if a[1] else {right})"]
    return draw.choice([*forms, f"modbv({left})[5:1]", f"({left} >> 2)"])


@pytest.mark.parametrize("width", [3, 12])
def test_verilog_agrees_with_myhdl_and_is_lint_clean(width, tmp_path):
    draw = random.Random(width)
    expressions = TRAPS + [random_expression(draw, 3) for _ in range(80)]
    lines = [f"        results[{index}].next = int({text})" for index, text in enumerate(expressions)]
    (tmp_path / "block.py").write_text(SOURCE.format("\n".join(lines)))
    top = runpy.run_path(str(tmp_path / "block.py"))["top"]
    inputs = {name: bits(size) for name, size in WIDTHS.items()}
    results = [bits(width) for _ in expressions]
    cases = draw.sample(list(itertools.product(*(range(1 << size) for size in WIDTHS.values()))), 400)
    expected = []

    def stimulus():
        for case in cases:
            for signal, value in zip(inputs.values(), case, strict=True):
                signal.next = value
            yield delay(1)
            expected.append([int(result) for result in results])

    Simulation(top(**inputs, results=results), stimulus()).run(quiet=1)

    write_design(elaborate("bf_top", top, inputs | {"results": results}), tmp_path)
    outputs = ", ".join(f"top.results_{index}" for index in range(len(results)))
    steps = "".join(
        f'a = {a}; b = {b}; c = {c}; #1 $display("{"%d " * len(results)}", {outputs});\n' for a, b, c in cases
    )
    bench = f"reg [3:0] a; reg [2:0] b; reg [4:0] c; bf_top top(.a(a), .b(b), .c(c)); initial begin {steps} end"
    (tmp_path / "bench.v").write_text(f"module bench; {bench} endmodule")
    subprocess.run(["iverilog", "bf_top.v", "bench.v"], cwd=tmp_path, check=True)
    printed = subprocess.run(["vvp", "a.out"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    for case, line, row in zip(cases, printed.splitlines(), expected, strict=True):
        wrong = {text for text, got, right in zip(expressions, line.split(), row, strict=True) if got != str(right)}
        assert not wrong, case
    # Random expressions hold comparisons that are constant, which is their fault and not the exporter's.
    lint = ["verilator", "--lint-only", "-Wall", "-Wno-CMPCONST", "-Wno-UNSIGNED", "bf_top.v"]
    subprocess.run(lint, cwd=tmp_path, check=True)
