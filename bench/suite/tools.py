"""The commands that run no job: `--help`, `export` and `verify`; and exports under their own testbenches."""

from collections.abc import Iterator
from functools import partial

from bitflume.catalogue import BLOCKS
from suite.case import ANY_SIZE, Case, Figures
from suite.watch import Watch

_HELP_SECONDS, _BLOCK_SECONDS, _CARD_SECONDS = 0.3, 3.0, 30.0
_TESTED = ("spmv", "spmv_csr", "dot", "axpy", "pcg", "stencil", "switchbox", "hbm_arbiter", "fft", "mac", "correlator")
_EXAMPLES = {"tiny": 1, "usual": 10, "large": 100}


def cases() -> Iterator[Case]:
    for words in (["--help"], ["solve", "--help"]):
        yield Case("help", "CLI", " ".join(words), ANY_SIZE, partial(_help, words))
    for name in BLOCKS:
        yield Case("export", "CLI", name, ANY_SIZE, partial(_export, name))
    yield Case("export", "CLI", "pcg, full card", ANY_SIZE, _full_card)
    for name in _TESTED:
        yield Case("testbench", "exported RTL", name, ANY_SIZE, partial(_testbench, name))
    for size, examples in _EXAMPLES.items():
        yield Case("verify", "CLI", "fifo", size, partial(_verify, examples))


def _help(words: list[str], watch: Watch) -> Figures:
    assert watch.command("bitflume", *words).startswith("usage: bitflume")
    return Figures(target_seconds=_HELP_SECONDS)


def _export(name: str, watch: Watch) -> Figures:
    watch.bitflume("export", name, "-o", folder := watch.folder.parent / "exports" / name)
    assert f"module bf_{name}" in (folder / f"bf_{name}.v").read_text()
    return Figures(target_seconds=_BLOCK_SECONDS)


def _full_card(watch: Watch) -> Figures:
    facts = watch.bitflume("export", "pcg", "--platform", "u55c", "--set", "cus=max", "-o", "out")
    assert facts["parameters"]["cus"] > 1 and (watch.folder / "out" / "bf_pcg.v").exists()
    return Figures(target_seconds=_CARD_SECONDS)


def _testbench(name: str, watch: Watch) -> Figures:
    if not (folder := watch.folder.parent / "exports" / name).exists():
        _export(name, watch)
    script = f'cd "$0" && iverilog -o sim -f bf_{name}.f tb/bf_{name}_tb.v && vvp sim'
    assert "PASS" in watch.command("sh", "-c", script, folder)
    return Figures()


def _verify(examples: int, watch: Watch) -> Figures:
    watch.bitflume("verify", "fifo", "--examples", examples)
    return Figures(examples)
