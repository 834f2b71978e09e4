"""Rates, latency, launch cost, area and clock of the DMA engines, from exported Verilog."""

import argparse
import timeit

from tabulate import tabulate

from bitflume.catalogue import find
from bitflume.platforms import list_cards
from bitflume.runtime import Kernel, View
from bitflume.sim import Simulator
from bitflume.spec.kernel import Reader, Writer
from bitflume.synthesis import area, clock
from bitflume.verif.axi.probe import PROBE, copy_rate, idle_arguments

COPY_BYTES = 4 << 20
STRIDED_ELEMENTS = 1 << 14


def card_row(card: str) -> list[object]:
    rates = [rate for unaligned in (False, True) for rate in copy_rate(card, COPY_BYTES, unaligned)]
    with Simulator(card) as device:
        kernel = Kernel(device, PROBE)
        near = [device.allocate(1 << 20, device.card.channel_near(port)) for port in range(PROBE.ports)]

        def cycles(**views: View) -> int:
            return kernel.run(**idle_arguments(near[0]) | views).counters.cycles

        strided = cycles(
            gathered=View(near[2], STRIDED_ELEMENTS, 0, 2), scattered=View(near[0], STRIDED_ELEMENTS, 0, 2)
        )
        # The least of several runs, so that no refresh is in it.
        small = [min(cycles(source=View(near[0], n), copy=View(near[1], n)) for _ in range(9)) for n in (8, 512)]
    return [card, *rates, STRIDED_ELEMENTS / strided, *small]


def launch_microseconds() -> float:
    """An empty job with five transfers and four scalars, one of which changes; its simulated cycles included."""
    with Simulator("ideal") as device:
        kernel, arguments = Kernel(device, PROBE), idle_arguments(device.allocate(64))

        def launch() -> None:
            arguments["beats"] ^= 1
            kernel.run(**arguments)

        return min(timeit.repeat(launch, number=20, repeat=200)) / 20 * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--synthesis", action="store_true", help="also area and clock, which take minutes")
    options = parser.parse_args()
    rates = [f"{way}, {kind}, GB/s" for kind in ("aligned", "unaligned") for way in ("Read", "Write")]
    headers = ["Card", *rates, "Stride 2, elements a cycle", "1 beat, cycles", "64 beats, cycles"]
    print(tabulate(map(card_row, list_cards()), headers, "github", ".2f"))
    print(f"\nA launch takes {launch_microseconds():.0f} µs")
    if options.synthesis:
        rows = []
        for block, transfer in (("dma_read", Reader), ("dma_write", Writer)):
            for addressing in ("aligned", "tiled"):
                params = transfer("any", element_bytes=8, addressing=addressing).dma
                design = find(block).export(params)
                used = area(design)
                rows.append([block, addressing, used.lut, used.ff, used.bram, clock(design, seeds=[1]).mhz])
        print("\n" + tabulate(rows, ["Block", "Addressing", "LUT", "FF", "BRAM", "ECP5, MHz"], "github", ".0f"))


if __name__ == "__main__":
    main()
