"""PoCL, the oracle for OpenCL kernels. Contraction is off, so that each operation is rounded as it is written."""

import functools
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

type Arrays = dict[str, NDArray[Any]]


@functools.cache
def _queue() -> Any:
    os.environ["CLANG_NO_DEFAULT_CONFIG"] = "1"  # PoCL links with an older clang, which misreads the newer one's
    [platform] = (each for each in cl.get_platforms() if "Portable Computing" in each.name)
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))


@functools.lru_cache(maxsize=16)
def _program(source: str, folder: Path) -> Any:
    program: Any = cl.Program(_queue().context, f"#pragma OPENCL FP_CONTRACT OFF\n{source}")
    with warnings.catch_warnings(action="ignore"):
        return program.build(["-cl-kernel-arg-info", "-w", "-I", str(folder)], cache_dir=False)


def prepare(path: Path, kernel: str, arguments: Mapping[str, Any]) -> tuple[Any, Any, dict[str, Any], Arrays]:
    """The queue, the kernel with its arguments set, its buffers, and an array on the host for each."""
    queue, function = _queue(), cl.Kernel(_program(path.read_text(), path.parent.absolute()), kernel)
    results, buffers = {}, {}
    for place in range(function.num_args):
        name = str(function.get_arg_info(place, cl.kernel_arg_info.NAME)).lower()
        space = function.get_arg_info(place, cl.kernel_arg_info.ADDRESS_QUALIFIER)
        value = np.array(arguments[name], order="C")
        if space != cl.kernel_arg_address_qualifier.PRIVATE:
            results[name] = value
            buffers[name] = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
        function.set_arg(place, buffers.get(name, value.tobytes()))
    return queue, function, buffers, results


def run_pocl(
    path: Path, kernel: str, arguments: Mapping[str, Any], global_size: Sequence[int], local_size: Sequence[int] = ()
) -> Arrays:
    """Every buffer after the run, by its name in lower case. Arguments must have the kernel's own types."""
    queue, function, buffers, results = prepare(path, kernel, arguments)
    # One shape of group, so that PoCL compiles once for all sizes.
    cl.enqueue_nd_range_kernel(queue, function, tuple(global_size), tuple(local_size) or (1,) * len(global_size)).wait()
    for name, buffer in buffers.items():
        cl.enqueue_copy(queue, results[name], buffer)
    return results
