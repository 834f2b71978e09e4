"""Builds the device's core once, and each kernel into a shared library of its own."""

import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from bitflume.cache import cached
from bitflume.sim.outline import outline
from bitflume.sim.toolchain import CORES, Toolchain, find_toolchain, in_parallel, run_tool
from bitflume.sim.wrapper import WRAPPER, wrapper
from bitflume.spec.errors import InputError

SOURCES = Path(__file__).parent / "cpp"
"""Holds device.h, for programs in C or Fortran."""
MAX_MASTERS = 32

_COMPILE = ["-std=c++20", "-fPIC", "-pipe", "-fvisibility=hidden", "-fno-strict-aliasing"]
# With its own C++ library, a build loads into any program, whichever compiler made that.
_LINK = ["-shared", "-pthread", "-static-libstdc++", "-static-libgcc", "-Wl,--exclude-libs,ALL", "-s"]
_CORE = [*_COMPILE, "-O2", "-ffp-contract=off", *_LINK]
_VERILATED = [
    *_COMPILE,
    "-w",
    "-fcf-protection=none",
    "-fno-stack-protector",
    "-DVL_USER_FATAL",
    "-DVL_USER_STOP",
    "-DVL_USER_FINISH",
]
_EVERY_CYCLE, _ONCE = ["-O1"], ["-O0"]
_VERILATOR = [
    *("--cc", "--prefix", "Vkernel", "--top-module", WRAPPER, "--Mdir", ".", "--no-timing", "-O3"),
    *("--x-assign", "fast", "--x-initial", "unique", "--timescale-override", "1ns/1ns"),
    *("--output-split", "20000", "--output-split-cfuncs", "2000"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wwarn-PINMISSING", "-Werror-PINMISSING", "--quiet"),
]
_UNIT_BYTES = 4 << 20
_LARGE_MODULE = 400_000


def _read(*patterns: str) -> dict[str, str]:
    return {path.name: path.read_text() for pattern in patterns for path in sorted(SOURCES.glob(pattern))}


def _unit(folder: Path, name: str, files: Iterable[str]) -> str:
    """Joins files into one translation unit, because parsing the headers costs more than most files do."""
    (folder / name).write_text("".join(f'#include "{file}"\n' for file in files))
    return name


def core_library() -> Path:
    """The shared library that implements device.h."""
    tools = find_toolchain()
    sources = _read("*.h", "*.cpp")
    del sources["adapter.cpp"]
    library = "libbitflume_sim.so"

    def make(folder: Path) -> None:
        unit = _unit(folder, "core.cpp", (name for name in sources if name.endswith(".cpp")))
        run_tool([tools.compiler, *_CORE, "-I", str(SOURCES), unit, "-ldl", "-o", library], folder)

    return cached("core", [tools.identity, _CORE, sources], library, make)


def _compile(tools: Toolchain, folder: Path, unit: str, flags: list[str]) -> str:
    includes = [f"-I{path}" for path in (tools.include, tools.include / "vltstd", SOURCES)]
    run_tool([tools.compiler, *_VERILATED, *flags, *includes, "-c", unit, "-o", f"{unit}.o"], folder)
    return f"{unit}.o"


def _runtime(tools: Toolchain) -> str:
    """Verilator's own run-time library, which takes longer to compile than a small kernel."""

    def make(folder: Path) -> None:
        _compile(tools, folder, _unit(folder, "runtime.cpp", ["verilated.cpp", "verilated_threads.cpp"]), _ONCE)

    return str(cached("runtime", [tools.identity, _VERILATED, _ONCE], "runtime.cpp.o", make))


def _coverage_runtime(tools: Toolchain) -> str:
    def make(folder: Path) -> None:
        _compile(tools, folder, _unit(folder, "coverage.cpp", ["verilated_cov.cpp"]), ["-O2"])

    return str(cached("runtime", [tools.identity, _VERILATED], "coverage.cpp.o", make))


def _share_out(files: list[Path]) -> list[list[str]]:
    """Even shares: one for a small kernel, one a core for most, and more where the compiler would run out of memory."""
    sizes = {file.name: file.stat().st_size for file in files}
    total = sum(sizes.values())
    count = max(min(CORES, 1 + total // (_UNIT_BYTES // 16)), total // _UNIT_BYTES)
    shares: list[list[str]] = [[] for _ in range(count)]
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        min(shares, key=lambda share: sum(sizes[member] for member in share)).append(name)
    return [share for share in shares if share]


def build_kernel(sources: Mapping[str, str], top: str, masters: int, coverage: Sequence[str] = ()) -> Path:
    """The library for `bf_open_kernel`. `sources` maps file names to their text; `masters` counts the m_axi ports."""
    if not re.fullmatch(r"[A-Za-z_]\w*", top, re.ASCII):
        raise InputError(f"{top!r} is not the name of a Verilog module")
    if not 1 <= masters <= MAX_MASTERS:
        raise InputError(f"a kernel has 1 to {MAX_MASTERS} m_axi ports, not {masters}")
    for name in sources:
        if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
            raise InputError(f"{name!r} is not a plain file name")
    return build_library(top, sources, wrapper(top, masters), SOURCES / "adapter.cpp", coverage)


def _repeated(sources: Mapping[str, str]) -> list[str]:
    """Large modules with several instances. Left whole, they share their code, which builds and runs much faster."""
    modules = outline(sources)
    repeated = {child for each in modules.values() for child in each.children if each.children.count(child) > 1}
    return sorted(name for name in repeated if modules[name].size > _LARGE_MODULE)


def build_library(
    top: str, sources: Mapping[str, str], harness: str, driver: Path, coverage: Sequence[str] = ()
) -> Path:
    """Links `sources`, under the module `WRAPPER` in `harness`, to the C++ `driver`, which sees them as `Vkernel`.

    `coverage` has Verilator's options for measuring it.
    """
    tools = find_toolchain()
    if shared := _repeated(sources):
        lines = ["`verilator_config", *(f'no_inline -module "{name}"' for name in shared), "`verilog", harness]
        harness = "\n".join(lines)

    def compile_kernel(folder: Path) -> list[str]:
        (folder / "rtl").mkdir()
        for name, text in sources.items():
            (folder / "rtl" / name).write_text(text, "utf-8")
        (folder / "harness.sv").write_text(harness)
        verilog = [f"rtl/{name}" for name in sorted(sources) if name.endswith((".v", ".sv"))]
        run_tool([tools.verilator, *_VERILATOR, *coverage, "-Irtl", "harness.sv", *verilog], folder)
        once = set(folder.glob("V*__Slow.cpp"))
        every_cycle = [*set(folder.glob("V*.cpp")) - once, Path(shutil.copy(driver, folder))]
        units = [(share, _EVERY_CYCLE) for share in _share_out(every_cycle)]
        units += [(share, _ONCE) for share in _share_out(list(once))]
        return in_parallel(
            partial(_compile, tools, folder, _unit(folder, f"unit{index}.cpp", share), [*flags, "-I."])
            for index, (share, flags) in enumerate(units)
        )

    def make(folder: Path) -> None:
        objects, runtime = in_parallel([lambda: compile_kernel(folder), lambda: [_runtime(tools)]])
        runtime += [_coverage_runtime(tools)] if coverage else []
        run_tool([tools.compiler, *_LINK, *objects, *runtime, "-o", "kernel.so"], folder)

    flags = [_VERILATOR, _VERILATED, _EVERY_CYCLE, _ONCE, _LINK, *coverage]
    inputs = [tools.identity, flags, driver.read_text(), _read("wires.h"), harness, dict(sources)]
    return cached(top, inputs, "kernel.so", make)


def build_kernels(kernels: Iterable[tuple[Mapping[str, str], str, int]]) -> list[Path]:
    """Builds the core and several kernels ahead, on all cores. Each is given as the arguments of `build_kernel`."""
    jobs: list[Callable[[], Path]] = [partial(build_kernel, *kernel) for kernel in kernels]
    return in_parallel([core_library, *jobs])[1:]
