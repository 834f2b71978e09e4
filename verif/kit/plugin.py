"""The pytest options of the verification kit."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bitflume")
    group.addoption("--sim", choices=["icarus", "verilator"], default="icarus", help="simulator for the block tests")
    group.addoption("--seed", type=int, default=0, help="seed of the block tests")
    group.addoption("--effort", type=int, default=1, help="multiplies the examples that each block test draws")
    group.addoption("--replay", metavar="FILE", help="run one saved example, and write a waveform")
    group.addoption("--rtl-coverage", action="store_true", help="run on Verilator, and record what each test hits")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("rtl_coverage"):
        from bitflume.verif.coverage.recorder import Recorder

        if (config.getoption("seed"), config.getoption("effort"), config.getoption("replay")) != (0, 1, None):
            raise pytest.UsageError("--rtl-coverage measures the tests as they are: no --seed, --effort or --replay")
        config.option.sim = "verilator"
        config.pluginmanager.register(Recorder(config), "rtl-coverage")
