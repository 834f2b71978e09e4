"""Measures `hbm_arbiter`'s Verilog: its rates on the U55C's memory model or, with --synthesis, its size."""

import argparse
from collections.abc import Iterator
from dataclasses import astuple, replace

from tabulate import tabulate

from bitflume.catalogue import find
from bitflume.sim import Simulator
from bitflume.spec.arbiter import ArbiterParams
from bitflume.synthesis import area, clock
from bitflume.verif.axi.arbiter.load import Job, Load

FOUR = ArbiterParams(width=512)
EIGHT = replace(FOUR, masters=8, policy="weighted", weights=(1, 1, 1, 1, 2, 3, 4, 8))
SPREAD = replace(FOUR, ports=4, channels=4, address_map="interleaved")
STRIPED = replace(SPREAD, ports=1)
RAMA_GB_PER_S = {64: 6.4, 128: 9.6, 256: 12.8, 512: 13.8}
DIRECTIONS = (Job.READS, Job.WRITES)


def sharing(device: Simulator) -> Iterator[list[object]]:
    buffer = device.allocate(1 << 24)
    four, eight = Load(device, FOUR), Load(device, EIGHT)
    for name, load, masters, stalls in (
        ("One alone", four, [0], None),
        ("Four, round-robin", four, range(4), None),
        ("Four, weights 2:3:4:8", eight, range(4, 8), None),
        ("Eight, weights 1:1:1:1:2:3:4:8", eight, range(8), None),
        ("Three; a fourth takes no data or responses", four, range(3), Job.LEAVES_DATA | Job.LEAVES_RESPONSES),
        ("Three; a fourth takes and gives no data", four, range(3), Job.LEAVES_DATA | Job.WITHHOLDS_DATA),
    ):
        row: list[object] = [name]
        for job in DIRECTIONS:
            rates = load.measure(buffer, dict.fromkeys(masters, job) | ({3: job | stalls} if stalls else {}))
            served = replace(rates, beats={master: rates.beats[master] for master in masters})
            row += [rates.gb_per_s, f"{served.share_error(load.params):.1%}"]
        yield row
    buffer.free()


def scattering(device: Simulator) -> Iterator[list[object]]:
    """All four channels are touched, so the buffer takes 2 GiB of the host's memory."""
    buffer, four, spread = device.allocate(4 * device.card.channel_bytes), Load(device, FOUR), Load(device, SPREAD)
    for size, rama in RAMA_GB_PER_S.items():
        rates = [four.measure(buffer, {0: job | Job.SCATTERS}, size).gb_per_s for job in DIRECTIONS]
        yield [f"One master, one port, random {size} bytes", *rates, rama]
    rates = [Load(device, STRIPED).measure(buffer, {0: job | Job.SCATTERS}, 64).gb_per_s for job in DIRECTIONS]
    yield ["One master, one port, random 64 bytes, interleaved", *rates, None]
    for name, masters in (("One master", 1), ("Four masters", 4)):
        rates = [spread.measure(buffer, dict.fromkeys(range(masters), job)).gb_per_s for job in DIRECTIONS]
        yield [f"{name}, four ports, sequential, interleaved", *rates, None]


def sizes() -> Iterator[list[object]]:
    block = find("hbm_arbiter")
    timed = ArbiterParams(), ArbiterParams(burst_beats=8, depth=32)
    for params in (*timed, ArbiterParams(address_map="interleaved"), ArbiterParams(direct=True), FOUR):
        design = block.export(params)
        settings = " ".join(f"{key}={value}" for key, value in params.settings().items())
        yield [settings or "default", *astuple(area(design)), round(clock(design).mhz) if params in timed else None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--synthesis", action="store_true", help="area and clock; takes about twenty minutes")
    if parser.parse_args().synthesis:
        print(tabulate(sizes(), ["Parameters", "LUT", "FF", "DSP", "BRAM", "URAM", "ECP5 MHz"], "github"))
        return
    with Simulator("u55c") as device:
        headers = ["Masters", "Read, GB/s", "Worst share error", "Write, GB/s", "Worst share error"]
        print(tabulate(sharing(device), headers, "github", floatfmt=".2f"), end="\n\n")
        headers = ["Across four channels", "Read, GB/s", "Write, GB/s", "RAMA's reads, published"]
        print(tabulate(scattering(device), headers, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
