"""The pytest plugin behind `--rtl-coverage`: it records the kit's tests, and those that run kernels in the harness."""

import gc
import shutil
import tempfile
import warnings
from collections.abc import Generator
from pathlib import Path

import pytest

from bitflume.export import fingerprint
from bitflume.sim import build
from bitflume.verif.coverage import probes, records
from bitflume.verif.coverage.plan import Sources


class Recorder:
    options = probes.VERILATOR_OPTIONS

    def __init__(self, config: pytest.Config) -> None:
        self.designs: dict[str, Sources] = {}
        self.folder = Path(tempfile.mkdtemp(prefix="bitflume-coverage-"))
        """Verilator's files that a test leaves here count for it, if it passes."""
        self.passed = False
        plain = build.build_kernel

        def build_kernel(sources: Sources, top: str, masters: int) -> Path:
            if copy := self.instrument(sources):
                return plain(copy, top, masters, self.options)
            warnings.warn(f"no plan measures this configuration of {top}", stacklevel=1)
            return plain(sources, top, masters)

        patch = pytest.MonkeyPatch()
        patch.setattr(build, "build_kernel", build_kernel)
        patch.setenv("BITFLUME_COVERAGE", str(self.folder))
        config.add_cleanup(patch.undo)
        config.add_cleanup(lambda: shutil.rmtree(self.folder))

    def instrument(self, sources: Sources) -> Sources | None:
        """What to build, with `options`, in place of `sources`; nothing if no plan measures them."""
        if plan := probes.plan_of(sources):
            self.designs[fingerprint(sources)] = sources
            return probes.instrument(plan, sources)
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        self.passed = report.passed and (self.passed or report.when == "setup")
        if report.when == "teardown":
            gc.collect()  # the harness writes a kernel's file when it is closed
            files = list(self.folder.iterdir())
            if self.passed:
                records.store(item.nodeid, files, self.designs)
            for file in files:
                file.unlink()
        return report
