"""Every command's arguments. This loads no heavy library, so `--help` is quick."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from bitflume import __version__
from bitflume.spec import dot, spmv
from bitflume.spec.fabric_defaults import DEFAULT_CONTEXTS, DEFAULT_HEADROOM
from bitflume.spec.fp import FORMATS

_MATRIX = "a Matrix Market file (also .gz), a SciPy .npz, or cube:N or mesh:N (elasticity on N³ cells)"
_SAVE = "keep the matrix with its packing; given as MATRIX, it is not packed again"
_VECTOR = ".npy, Matrix Market, or one number a line"


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="bitflume",
        description="Open, verified FPGA IP for floating-point streaming work.",
        epilog="Exit status: 0 done, 1 not converged, 2 bad input, 3 a tool or the device failed.",
    )
    top.add_argument("--version", action="version", version=f"bitflume {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, home: str, summary: str) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(home=home)
        added.add_argument("--json", action="store_true", help="print one JSON object in place of the report")
        return added

    solve = command("solve", "jobs", "solve A x = b by Jacobi-preconditioned conjugate gradients")
    solve.add_argument("matrix", metavar="MATRIX", help=_MATRIX)
    _add_system_options(solve)
    solve.add_argument("--x0", metavar="FILE", help="the initial guess (default: zeros)")
    solve.add_argument("--reproducible", action="store_true", help="the same bits for any platform, CUs and ranks")
    solve.add_argument("--mixed", action="store_true", help="iterate on the matrix rounded to f32, with f64 vectors")
    solve.add_argument("--mpi", action=BooleanOptionalAction, help="a card for each MPI rank (default: under mpiexec)")
    solve.add_argument("--plot", type=Path, metavar="FILE", help="draw the residual history, as .png, .svg or .pdf")
    solve.add_argument("--save", type=Path, metavar="FILE.npz", help=_SAVE)
    _add_job_options(solve, "x")

    product = command("spmv", "jobs", "multiply a sparse matrix by a vector")
    product.add_argument("matrix", metavar="MATRIX", help=_MATRIX)
    product.add_argument("--x", metavar="FILE", help=f"{_VECTOR} (default: ones)")
    _add_choice(product, "--layout", spmv.LAYOUTS, "packed", "the matrix's form in memory")
    _add_choice(product, "--order", spmv.ORDERS, "free", "sequential equals SciPy's A @ x bit for bit")
    product.add_argument("--save", type=Path, metavar="FILE.npz", help=_SAVE)
    _add_job_options(product, "y")

    inner = command("dot", "jobs", "take the dot product of two vectors")
    inner.add_argument("x", metavar="X", help=_VECTOR)
    inner.add_argument("y", metavar="Y", help=_VECTOR)
    _add_choice(inner, "--order", dot.ORDERS, "pairwise", "the order of the additions")
    inner.add_argument("--lanes", type=int, metavar="N", help="elements a cycle, 1 to 16 (default: a 512-bit beat)")
    _add_job_options(inner, "the value")

    build = command("compile", "kernels", "turn a Fortran or OpenCL routine into Verilog and the code that calls it")
    _add_routine_options(build)
    build.add_argument("-o", "--out", type=Path, metavar="DIR", required=True, help="the folder to write to")
    build.add_argument("--vitis", action="store_true", help="also package its kernels for the card, in DIR/board")

    link = command(
        "link", "kernels", "build the simulated card for a folder that `compile` wrote; its Makefile does this"
    )
    link.add_argument("folder", type=Path, metavar="DIR")

    run = command("run", "kernels", "run a Fortran or OpenCL routine on arrays")
    _add_routine_options(run)
    run.add_argument("--args", type=Path, metavar="IN.npz", required=True, help="the arguments, by name")
    run.add_argument("--global", dest="global_size", metavar="X,Y", help="the work-items of an OpenCL kernel")
    _add_choice(run, "--target", ("engine", "fabric"), "engine", "hardware made for this routine, or a fabric")
    run.add_argument("--contexts", type=Path, metavar="DIR", help="the fabrics that `bitflume contexts` wrote")
    _add_choice(run, "--backend", ("rtl", "model"), "rtl", "the model gives the same bits sooner, and no cycles")
    run.add_argument("-o", "--out", type=Path, metavar="FILE", help="write the arguments that it changes, as .npz")
    run.add_argument("--bitstream", type=Path, metavar="FILE", help="load what `bitflume map --out` wrote")

    group = command("contexts", "fabric", "design the fabrics that between them run some OpenCL kernels")
    group.add_argument("files", type=Path, metavar="FILE.cl", nargs="+", help="every kernel in these is taken")
    group.add_argument("-k", type=int, metavar="K", help=f"how many (default: at most {DEFAULT_CONTEXTS})")
    group.add_argument("--area", type=int, metavar="LUTS", help="or the fewest that each take at most so many")
    about = f"the share of cores to add for kernels not yet written (default: {DEFAULT_HEADROOM})"
    group.add_argument("--headroom", type=float, default=DEFAULT_HEADROOM, metavar="SHARE", help=about)
    group.add_argument("--platform", help="also package each for Vitis, on this card")
    group.add_argument("-o", "--out", type=Path, metavar="DIR", required=True, help="the folder to write to")

    fit = command("map", "fabric", "place and route an OpenCL kernel on a fabric that exists")
    fit.add_argument("file", type=Path, metavar="FILE.cl")
    fit.add_argument("--kernel", metavar="NAME", help="the kernel, if the file has several")
    fit.add_argument("--contexts", type=Path, metavar="DIR", required=True, help="what `bitflume contexts` wrote")
    fit.add_argument("-o", "--out", type=Path, metavar="FILE", help="write the bitstream")
    fit.add_argument("--svg", type=Path, metavar="FILE", help="draw the placed and routed fabric")
    for each in (group, fit):
        each.add_argument("-D", "--define", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    for each in (run, group, fit):
        each.add_argument("--cores", action="append", default=[], metavar="MODULE", help="a fabric's cores of your own")

    export = command("export", "blocks", "write a block's Verilog, with its testbench and tool scripts")
    export.add_argument("block", metavar="BLOCK", nargs="?", help="with no -o, describes the block's parameters")
    export.add_argument("--list", action="store_true", help="list the blocks")
    export.add_argument("-o", "--out", type=Path, metavar="DIR", help="the folder to write to")
    _add_settings(export)
    export.add_argument("--prefix", default="bf", help="of every module's name; auto takes a hash (default: bf)")
    export.add_argument("--platform", help="the card for the constraints; a kernel is also packaged for Vitis")
    export.add_argument("--all", action="store_true", help="export every block, each to DIR/BLOCK")
    export.add_argument("--force", action="store_true", help="replace exported files even if they were edited")
    export.add_argument("--check", type=Path, metavar="DIR", help="exit with 1 if an export there is edited or old")

    verify = command("verify", "verify", "run a block's tests on your own parameters")
    verify.add_argument("block", metavar="BLOCK")
    _add_settings(verify)
    _add_choice(verify, "--sim", ("icarus", "verilator"), "icarus", "the simulator")
    verify.add_argument("--examples", type=int, default=10, metavar="N", help="drawn for each test (default: 10)")
    verify.add_argument("--seed", type=int, default=0, metavar="N", help="draws other examples (default: 0)")
    verify.add_argument("--waves", action="store_true", help="write a waveform of the smallest failing example")

    fuzz = command("fuzz", "fuzzing", "test drawn parameters, data, programs and files until time is up")
    about = "or packer, fortran, opencl or readers (default: all in turn)"
    fuzz.add_argument("block", metavar="BLOCK", nargs="?", help=about)
    fuzz.add_argument("--minutes", type=float, default=1, metavar="N", help="how long to go on (default: 1)")
    fuzz.add_argument("--jobs", type=int, metavar="N", help="trials at a time (default: one for each core)")
    fuzz.add_argument("--seed", type=int, metavar="N", help="chooses the trials (default: new ones each time)")
    fuzz.add_argument("--replay", type=int, metavar="TRIAL", help="run only this trial of BLOCK, with no time limit")

    pack = command("pack", "packing", "write a solve as raw buffers and register values, for a host in C")
    pack.add_argument("matrix", metavar="MATRIX", help=_MATRIX)
    pack.add_argument("-o", "--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    pack.add_argument("--simulator", action="store_true", help="add the libraries that simulate the card")
    _add_system_options(pack)
    _add_card_options(pack)

    area = command("area", "blocks", "estimate a block's area on UltraScale+ with yosys")
    area.add_argument("block", metavar="BLOCK")
    _add_settings(area)

    command("platforms", "cards", "list the cards")
    return top


def _add_choice(command: ArgumentParser, option: str, choices: Any, default: str, about: str) -> None:
    command.add_argument(option, type=str.lower, choices=choices, default=default, help=f"{about} (default: {default})")


def _add_system_options(command: ArgumentParser) -> None:
    command.add_argument("--rhs", metavar="FILE", help=f"b: {_VECTOR} (default: A times ones)")
    command.add_argument("--rtol", type=float, metavar="R", help="residual to reach (default: 1e-8; 1e-4 in f32)")
    command.add_argument("--maxiter", type=int, metavar="N", help="most iterations (default: 10 times the rows)")


def _add_card_options(command: ArgumentParser) -> None:
    command.add_argument(
        "--platform", default="u55c", help="see `bitflume platforms`; or a card's file (default: u55c)"
    )
    command.add_argument("--cus", default="1", metavar="N|max", help="compute units; max fills the card (default: 1)")
    _add_choice(command, "--dtype", tuple(FORMATS), "f64", "the precision")


def _add_job_options(command: ArgumentParser, result: str) -> None:
    _add_card_options(command)
    backends = ("rtl", "model", "xrt")
    _add_choice(command, "--backend", backends, "rtl", "the model gives the same bits sooner; xrt is a real card")
    command.add_argument("--xclbin", type=Path, metavar="FILE", help="what the back end xrt loads onto the card")
    command.add_argument("--out", type=Path, metavar="FILE", help=f"write {result} as .npy, .mtx or text")


def _add_routine_options(command: ArgumentParser) -> None:
    command.add_argument("file", type=Path, metavar="FILE", help="Fortran (.f, .f90, .F90 and so on) or OpenCL C (.cl)")
    command.add_argument("--kernel", metavar="NAME", help="the routine, if the file has several")
    command.add_argument("--platform", default="u55c", help="see `bitflume platforms` (default: u55c)")
    command.add_argument("--cus", default="1", metavar="N|max", help="compute units (default: 1)")
    _add_choice(command, "--reductions", ("source", "pairwise"), "source", "the order of a Fortran nest's sums")
    many: dict[str, Any] = {"action": "append", "default": []}
    command.add_argument("--source", **many, metavar="FILE", help="more Fortran that it calls or uses; may be repeated")
    command.add_argument("-I", "--include", **many, metavar="DIR", help="a folder of included files and modules")
    command.add_argument("-D", "--define", **many, metavar="NAME[=VALUE]", help="for the preprocessor")


def _add_settings(command: ArgumentParser) -> None:
    command.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="set a parameter; may be repeated"
    )
