"""A real card behind the C device interface, through AMD's XRT. It has never run on one."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from bitflume.cache import cached
from bitflume.files import digest
from bitflume.platforms import Card, load_card
from bitflume.sim import Hardware, Kernel
from bitflume.sim.binding import bind
from bitflume.sim.build import SOURCES as SIMULATOR_SOURCES
from bitflume.sim.toolchain import run_tool
from bitflume.spec.errors import InputError, ToolError

SOURCES = (Path(__file__).parent / "xrt_device.cpp", SIMULATOR_SOURCES / "device.h")
_NAME_LENGTH = 21  # XRT has 63 characters for "kernel:kernel_1"


def kernel_name(sources: Mapping[str, str], top: str) -> str:
    """In an xclbin. It follows the Verilog, so a kernel built with other parameters is never taken for this one."""
    stem = re.sub(r"(_[0-9a-f]{8})?_kernel$", "", top)
    return f"{stem[:_NAME_LENGTH]}_{digest(sources.values())}"


def xrt_library() -> Path:
    """The shared library that implements device.h on the XRT at `$XILINX_XRT`, or else on the system's."""
    root = Path(os.environ.get("XILINX_XRT") or "/usr").absolute()
    includes = [root / "include", root / "include" / "xrt"]  # AMD's layout, and Debian's
    header = next((path for each in includes if (path := each / "experimental" / "xrt_ip.h").exists()), None)
    if header is None:
        raise ToolError(f"{root} does not hold XRT's headers. Source XRT's setup.sh, or: apt install libxrt-dev")
    # Not conda's compiler, whose C library is not the one that XRT was linked to.
    compiler = shutil.which("g++", path=os.defpath)
    if compiler is None:
        raise ToolError("the board back end needs the system's g++: apt install g++")
    flags = ["-std=c++17", "-O2", "-fPIC", "-shared", *(f"-I{each}" for each in [*includes, SIMULATOR_SOURCES])]
    links = [f"-L{root / 'lib'}", f"-Wl,-rpath,{root / 'lib'}", "-lxrt_coreutil", "-luuid"]
    product = "libbitflume_xrt.so"
    command = [compiler, f"-B{Path(compiler).parent}", *flags, str(SOURCES[0]), *links, "-o", product]
    inputs = [command, header.stat().st_mtime_ns, [path.read_text() for path in SOURCES]]
    return cached("xrt", inputs, product, lambda folder: run_tool(command, folder))


class Board(Hardware):
    """Loads `xclbin` onto XRT's device `index`. Cycles are wall time at the card's clock; no bytes are counted."""

    def __init__(self, card: Card | str | Path, xclbin: str | Path, index: int = 0) -> None:
        card = card if isinstance(card, Card) else load_card(card)
        if not Path(xclbin).is_file():
            raise InputError(f"there is no file {xclbin}")
        super().__init__(card, bind(xrt_library()), f"device={index:d} kernel_mhz={card.kernel_mhz} xclbin={xclbin}")

    def open_kernel(self, sources: Mapping[str, str], top: str, ports: Sequence[int]) -> Kernel:
        """The xclbin must hold this very Verilog. Its connectivity has fixed the ports."""
        return Kernel(self, kernel_name(sources, top), ports)
