"""Repeats published measurements of a U280's HBM on the timing model, and prints both.

Sequential rates and latencies are Shuhai's: a 256-bit master at 450 MHz, straight on the HBM's port.
Random reads are those of AMD's Vitis HBM tutorial: a 512-bit kernel at 300 MHz.
PG276 gives the range of efficiency of lateral writes; its ends are taken to be the shortest and longest bursts.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tabulate import tabulate

from bitflume.platforms import Card, list_cards, load_card
from bitflume.sim.traffic import Master, measure

TUTORIAL_GAP_CYCLES = 2
"""Fitted: the tutorial's best rates for 64, 128 and 256 bytes are each a burst's beats plus two cycles."""


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    measured: float
    model: float
    fits: str = ""
    tolerance: float = 0.10

    @property
    def error(self) -> float:
        return self.model / self.measured - 1


def stream(card: Card, port: int = 0, burst_bytes: int = 1024, writes: bool = False) -> Master:
    base = card.channel_near(port) * card.channel_bytes
    return Master(base, card.channel_bytes, burst_bytes, port, writes, burst_bytes=burst_bytes)


def shuhai(u280: Card) -> Iterator[Figure]:
    assert u280.port and u280.dram and u280.switch
    card = replace(u280, kernel_mhz=u280.port.mhz, port=replace(u280.port, converter_ns=0))
    no_switch = replace(card, switch=replace(u280.switch, entry_cycles=0))

    def rate(*masters: Master) -> float:
        return sum(result.gb_per_s for result in measure(card, masters, 32))

    def latency(card: Card, stride: int, port: int = 0, bursts: int = 31) -> float:
        master = Master(0, card.channel_bytes, stride, port, bursts=bursts, burst_bytes=32, outstanding=1)
        return measure(card, [master], 32)[0].median_latency

    yield Figure("Sequential, one channel", "GB/s", 13.27, rate(stream(card, 0, 512)))
    yield Figure("Sequential, all 32", "GB/s", 425, rate(*(stream(card, port, 512) for port in range(32))))
    yield Figure(
        "Sequential, 32-byte bursts", "GB/s", 6.67, rate(replace(stream(card, 0, 32), bursts=40000)), "access_bytes"
    )
    next_bank, next_row = u280.dram.page_bytes, u280.dram.page_bytes * u280.dram.banks
    yield Figure("Latency, page hit", "cycles", 48, latency(no_switch, 32), "controller_ns")
    yield Figure("Latency, page closed", "cycles", 55, latency(no_switch, next_bank, bursts=u280.dram.banks))
    yield Figure("Latency, page miss", "cycles", 62, latency(no_switch, next_row))
    for distance, measured in enumerate((55, 56, 58, 60, 71, 73, 75, 77)):
        model = latency(card, 32, port=distance * u280.switch.size)
        fits = "entry_cycles" if distance == 0 else "hop_cycles" if distance < 4 else "stack_cycles"
        yield Figure(f"Page hit, switch distance {distance}", "cycles", measured, model, fits)


def random_reads(card: Card, size: int, channels: int, ids: int, gap_cycles: int = TUTORIAL_GAP_CYCLES) -> float:
    master = Master(0, channels * card.channel_bytes, 0, burst_bytes=size, ids=ids, gap_cycles=gap_cycles)
    return measure(card, [master])[0].gb_per_s


def tutorial(card: Card) -> Iterator[Figure]:
    for name, channels, ids, rates, fits in (
        ("one channel", 1, 1, (4.75, 9.60, 12.6, 13.1), {64: "activate_gap_ns"}),
        ("four channels, one ID", 4, 1, (0.55, 1.07, 1.99, 3.50), {}),
        ("four channels, 64 IDs", 4, 64, (6.4, 9.6, 12.8, 13.8), dict.fromkeys((64, 128, 256), "the master's gap")),
    ):
        for size, measured in zip((64, 128, 256, 512), rates, strict=True):
            model, tolerance = random_reads(card, size, channels, ids), 0.10 if channels == 1 else 0.25
            yield Figure(f"Random {size} bytes, {name}", "GB/s", measured, model, fits.get(size, ""), tolerance)


def lateral_writes(u280: Card) -> Iterator[Figure]:
    for beats, measured, fits in ((1, 25, "lateral_write_gap_cycles"), (16, 47, "lateral_write_beat_cycles")):
        master = replace(stream(u280, burst_bytes=32 * beats, writes=True), port=4)
        share = measure(u280, [master], 32)[0].gb_per_s / u280.port_gb_per_s
        yield Figure(f"Lateral writes, {beats}-beat bursts", "%", measured, 100 * share, fits)


def figures() -> list[Figure]:
    card = load_card("u280")
    return [*shuhai(card), *tutorial(card), *lateral_writes(card)]


def card_row(card: Card) -> list[object]:
    [read], [write] = (measure(card, [stream(card, writes=writes)]) for writes in (False, True))
    [lone] = measure(card, [replace(stream(card, burst_bytes=64), bursts=15, outstanding=1)])
    together = sum(result.gb_per_s for result in measure(card, [stream(card, port) for port in range(card.ports)]))
    scattered = random_reads(card, 64, min(4, card.channels), 64, gap_cycles=0)
    return [card.name, read.gb_per_s, write.gb_per_s, together, scattered, int(lone.median_latency)]


def main() -> None:
    rows = [[f"{row.name}, {row.unit}", row.measured, row.model, f"{row.error:+.1%}", row.fits] for row in figures()]
    print(tabulate(rows, ["U280", "Measured", "Model", "Error", "Used to fit"], "github", floatfmt=".4g"))
    print()
    headers = ["Card", "Read, GB/s", "Write, GB/s", "All ports, GB/s", "Random 64 bytes, GB/s", "Latency, cycles"]
    print(tabulate([card_row(load_card(name)) for name in list_cards()], headers, "github", floatfmt=".4g"))


if __name__ == "__main__":
    main()
