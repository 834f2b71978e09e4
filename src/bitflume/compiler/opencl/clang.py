"""From an OpenCL C file to LLVM IR in SSA form. Nothing is optimised, so each operation stays as it was written."""

import re
from collections.abc import Sequence
from pathlib import Path

import llvmlite.binding as llvm

from bitflume.compiler.preprocessing import MOST_SOURCE_BYTES, expand, options
from bitflume.spec.errors import InputError

_OPTIONS = (
    "-cc1 -triple spir64 -x cl -finclude-default-header -fdeclare-opencl-builtins -ffp-contract=off -w -ferror-limit 1 "
    "-O0 -disable-O0-optnone -disable-llvm-passes -fgnu89-inline -debug-info-kind=line-tables-only -emit-llvm -o -"
)


def to_llvm(path: Path, include: Sequence[Path | str], defines: Sequence[str]) -> str:
    """`defines` are `NAME` or `NAME=VALUE`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if path.stat().st_size > MOST_SOURCE_BYTES:
        raise InputError(f"{path} is longer than {MOST_SOURCE_BYTES >> 20} MiB")
    module = llvm.parse_assembly(_clang(path, [path.parent, *include], defines))
    llvm.initialize_native_target()
    builder = llvm.create_pass_builder(
        llvm.Target.from_default_triple().create_target_machine(), llvm.create_pipeline_tuning_options()
    )
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_loop_simplify_pass()
    passes.add_lcssa_pass()
    passes.run(module, builder)
    return str(module)


def _clang(path: Path, include: Sequence[Path | str], defines: Sequence[str]) -> str:
    source = f"./{path}" if str(path)[0] in "-@" else str(path)
    done = expand(path, "clang", [*_OPTIONS.split(), "-cl-std=CL1.2", *options(include, defines), source])
    if done.returncode:
        if found := re.search(r"^(.+?:\d+):\d+: (?:fatal )?error: (.*)", done.stderr, re.MULTILINE):
            raise InputError(f"{found[1]}: {found[2]}")
        raise InputError(f"{path}: clang cannot read it: {done.stderr.strip()[:200]}")
    return done.stdout
