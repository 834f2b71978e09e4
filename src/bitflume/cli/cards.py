"""The `platforms` command."""

import dataclasses
from argparse import Namespace

from bitflume.cli.report import columns, report
from bitflume.platforms import list_cards, load_card
from bitflume.platforms.allocator import size_text


def platforms(arguments: Namespace) -> int:
    cards = [load_card(name) for name in list_cards()]
    rows = [("name", "memory", "ports", "peak GB/s", "MHz", "LUT", "DSP", "")] + [
        (
            card.name,
            size_text(card.capacity_bytes),
            f"{card.ports} x {card.port_bits}",
            f"{card.peak_gb_per_s:.0f}",
            f"{card.kernel_mhz:g}",
            f"{card.resources.lut:,}",
            f"{card.resources.dsp:,}",
            card.description,
        )
        for card in cards
    ]
    report(arguments, {"platforms": [dataclasses.asdict(card) for card in cards]}, columns(rows))
    return 0
