"""The pytest options of the verification kit."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bitflume")
    group.addoption("--sim", choices=["icarus", "verilator"], default="icarus", help="simulator for the block tests")
    group.addoption("--seed", type=int, default=0, help="seed of the block tests")
    group.addoption("--effort", type=int, default=1, help="multiplies the examples that each block test draws")
    group.addoption("--replay", metavar="FILE", help="run one saved example, and write a waveform")
