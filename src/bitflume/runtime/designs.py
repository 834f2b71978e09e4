"""Exported kernels, kept on disk so that opening one again needs no MyHDL."""

import hashlib
import importlib.util
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from bitflume import __version__
from bitflume.cache import cached
from bitflume.sim import build_kernels
from bitflume.spec.errors import ParameterError
from bitflume.spec.host import AnyKernel

_SHAPE_THE_VERILOG = ("bitflume.ip", "bitflume.platforms", "bitflume.spec", "bitflume.export")


@cache
def _fingerprint(module: str) -> str:
    """Of a module's source, or of all the sources in a package, which it does not import."""
    found = importlib.util.find_spec(module)
    if found is None or found.origin is None:
        raise ParameterError(f"there is no module {module}")
    origin = Path(found.origin)
    files = sorted(origin.parent.rglob("*.py")) if found.submodule_search_locations else [origin]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def kernel_sources(spec: AnyKernel) -> dict[str, str]:
    """The kernel's Verilog, by file name."""

    def export(folder: Path) -> None:
        from bitflume.platforms.engine_kernel import export_any

        (folder / "design.json").write_text(json.dumps(dict(export_any(spec).sources)))

    modules = (*_SHAPE_THE_VERILOG, spec.core.partition(":")[0])
    inputs = [__version__, repr(spec), [_fingerprint(module) for module in modules]]
    return json.loads(cached(f"{spec.top}-design", inputs, "design.json", export).read_text())


def build_ahead(specs: Iterable[AnyKernel]) -> None:
    """Compiles several kernels on all cores, so that opening each is quick."""
    build_kernels([(kernel_sources(spec), spec.top, spec.ports) for spec in specs])
