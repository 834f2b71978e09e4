"""Runs the vector kernels from memory to memory on RTL, checks their results, and prints elements a cycle."""

import argparse

import numpy as np
from tabulate import tabulate

from bitflume.catalogue import find
from bitflume.models.datapath import evaluate
from bitflume.platforms.graph_kernel import vector_kernel
from bitflume.runtime import Kernel, View
from bitflume.sim import Simulator
from bitflume.spec.fp import FORMATS
from bitflume.spec.vector import AxpyParams, CopyParams, VectorParams, VmulParams, XpayParams
from bitflume.synthesis import area

LENGTH = 1 << 17
RUNS = {
    "ideal": ("ideal", 1, False),
    "ideal, stride 2": ("ideal", 2, False),
    "ideal, stride 100": ("ideal", 100, False),
    "u55c": ("u55c", 1, False),
    "u55c, in place": ("u55c", 1, True),
}


def rate(params: VectorParams, platform: str, stride: int, in_place: bool) -> float:
    """Each vector lies in the channel of its own port. In place, the result replaces the last input."""
    spec, dtype, generator = vector_kernel(params), params.format.dtype, np.random.default_rng(0)
    scalars = {each.name: np.dtype(dtype).type(0.3) for each in params.graph.scalars}
    with Simulator(platform) as device:
        views, inputs = {}, {}
        for transfer in spec.transfers:
            values = generator.standard_normal(LENGTH * stride).astype(dtype)
            buffer = device.allocate(values.nbytes, device.card.channel_near(transfer.port))
            buffer.write(values)
            views[transfer.name], inputs[transfer.name] = View(buffer, LENGTH, 0, stride), values[::stride]
        del inputs["result"]
        if in_place:
            views["result"] = views[spec.readers[-1].name]
        cycles = Kernel(device, spec).run(**views, **scalars).counters.cycles
        wanted = evaluate(params.graph, **inputs, **scalars)["result"]
        assert views["result"].buffer.read(dtype)[::stride].tobytes() == wanted.tobytes()
    return LENGTH / cycles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--area", action="store_true", help="synthesise the stream blocks instead")
    kernels = [kind(dtype) for dtype in FORMATS for kind in (CopyParams, AxpyParams, XpayParams, VmulParams)]
    figures: list[list[float]]
    if parser.parse_args().area:
        areas = [area(find(each.kernel).export(each)) for each in kernels]
        headers, figures = ["LUT", "FF", "DSP", "BRAM"], [[each.lut, each.ff, each.dsp, each.bram] for each in areas]
    else:
        headers, figures = list(RUNS), [[rate(each, *run) for run in RUNS.values()] for each in kernels]
    rows = [[f"{each.kernel} {each.dtype}", *row] for each, row in zip(kernels, figures, strict=True)]
    print(tabulate(rows, ["Kernel", *headers], "github", floatfmt=".2f", intfmt=","))


if __name__ == "__main__":
    main()
