"""A card as data: its ports, clocks, memory and logic resources, read from one TOML file."""

import tomllib
from dataclasses import MISSING, Field, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, get_args

from bitflume.spec.errors import InputError
from bitflume.spec.params import unknown
from bitflume.spec.stream import BEAT_BYTES

CARDS = Path(__file__).parent / "cards"


def _between(low: float, high: float) -> Any:
    return field(metadata={"range": (low, high)})


def _one_of(*choices: object) -> Any:
    return field(metadata={"choices": choices})


@dataclass(frozen=True)
class Resources:
    """`bram` counts 36 Kb blocks and `uram` 288 Kb blocks."""

    lut: int = _between(1, 10**9)
    ff: int = _between(1, 10**9)
    dsp: int = _between(0, 10**9)
    bram: int = _between(0, 10**9)
    uram: int = _between(0, 10**9)


@dataclass(frozen=True)
class Memory:
    """Channels lie one after another in the address space, from address 0."""

    kind: str = _one_of("ideal", "hbm", "ddr")
    channels: int = _between(1, 64)
    channel_mib: int = _between(1, 2**20)


@dataclass(frozen=True)
class Port:
    """The memory side of each port. The platform converts a kernel's width and clock to these."""

    bits: int = _one_of(32, 64, 128, 256, 512)
    mhz: float = _between(1, 10**4)
    burst_beats: int = _one_of(16, 32, 64, 128, 256)
    reads_outstanding: int = _between(1, 1024)
    writes_outstanding: int = _between(1, 1024)
    buffer_bursts: int = _between(2, 1024)
    converter_ns: float = _between(0, 10**5)


@dataclass(frozen=True)
class Dram:
    """One channel and its controller."""

    peak_gb_per_s: float = _between(0.1, 10**4)
    bus_efficiency: float = _between(0.01, 1)
    banks: int = _between(1, 256)
    page_bytes: int = _one_of(1024, 2048, 4096, 8192, 16384)
    access_bytes: int = _one_of(16, 32, 64, 128)
    cl_ns: float = _between(0, 1000)
    rcd_ns: float = _between(0, 1000)
    rp_ns: float = _between(0, 1000)
    ras_ns: float = _between(0, 1000)
    activate_gap_ns: float = _between(0, 1000)
    turnaround_ns: float = _between(0, 1000)
    refresh_ns: float = _between(0, 10**4)
    refresh_interval_ns: float = _between(100, 10**9)
    controller_ns: float = _between(0, 10**5)
    queue_depth: int = _between(1, 256)
    batch: int = _between(1, 256)


@dataclass(frozen=True)
class Switch:
    """A row of crossbars between ports and channels. Times are in cycles of the port's clock."""

    size: int = _between(1, 64)
    lateral_links: int = _between(1, 64)
    stack_channels: int = _between(1, 64)
    entry_cycles: float = _between(0, 1000)
    hop_cycles: float = _between(0, 1000)
    stack_cycles: float = _between(0, 1000)
    lateral_write_beat_cycles: float = _between(1, 1000)
    lateral_write_gap_cycles: float = _between(0, 1000)


@dataclass(frozen=True)
class Host:
    """Rates for projecting transfers to the host and between cards."""

    link_gb_per_s: float = _between(0.001, 10**4)
    network_gbit_per_s: float = _between(0.001, 10**5)
    network_latency_us: float = _between(0, 10**6)


@dataclass(frozen=True)
class Card:
    name: str
    description: str
    resources: Resources
    memory: Memory
    host: Host
    kernel_mhz: float = _between(1, 10**4)
    ports: int = _between(1, 64)
    port: Port | None = None
    dram: Dram | None = None
    switch: Switch | None = None

    @property
    def channels(self) -> int:
        return self.memory.channels

    @property
    def channel_bytes(self) -> int:
        return self.memory.channel_mib << 20

    @property
    def capacity_bytes(self) -> int:
        return self.channels * self.channel_bytes

    @property
    def port_bits(self) -> int:
        return self.port.bits if self.port else 8 * BEAT_BYTES

    @property
    def port_gb_per_s(self) -> float:
        """The most that one port carries each way."""
        kernel_side = BEAT_BYTES * self.kernel_mhz
        return min(kernel_side, self.port.bits / 8 * self.port.mhz if self.port else kernel_side) / 1000

    @property
    def peak_gb_per_s(self) -> float:
        """The peak of all channels together."""
        return self.channels * self.dram.peak_gb_per_s if self.dram else self.ports * self.port_gb_per_s

    def channel_near(self, port: int) -> int:
        """The channel that `port` reaches soonest."""
        if not 0 <= port < self.ports:
            raise InputError(f"{self.name} has ports 0 to {self.ports - 1}, not {port}")
        return port % self.channels


def list_cards() -> list[str]:
    """The names of the cards that `load_card` knows."""
    return sorted(path.stem for path in CARDS.glob("*.toml"))


def load_card(name_or_path: str | Path) -> Card:
    """The card of that name, or the one that a `.toml` file describes."""
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml":
        name, known = str(name_or_path).lower(), list_cards()
        if name not in known:
            raise InputError(f"{unknown('platform', str(name_or_path), known)} (a card's file ends in .toml)")
        path = CARDS / f"{name}.toml"
    try:
        card: Card = _read_table(Card, {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig")), "")
        _check_together(card)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    return card


def _read_table(kind: Any, table: dict[str, Any], prefix: str) -> Any:
    declared = {entry.name: entry for entry in fields(kind)}
    for key in table:
        if key not in declared:
            raise InputError(unknown("key", prefix + key, (prefix + known for known in declared)))
    for key, entry in declared.items():
        if key not in table and entry.default is MISSING:
            raise InputError(f"{prefix}{key} is missing")
    return kind(**{key: _read_value(declared[key], value, prefix + key) for key, value in table.items()})


def _read_value(entry: Field[Any], value: Any, key: str) -> Any:
    kind: Any = (get_args(entry.type) or [entry.type])[0]
    if is_dataclass(kind):
        if not isinstance(value, dict):
            raise InputError(f"{key} must be a table, not {value!r}")
        return _read_table(kind, value, f"{key}.")
    if type(value) is not kind and (kind, type(value)) != (float, int):
        wanted = {int: "a whole number", float: "a number", str: "a string"}[kind]
        raise InputError(f"{key} must be {wanted}, not {value!r}")
    if (limits := entry.metadata.get("range")) and not limits[0] <= value <= limits[1]:
        raise InputError(f"{key} must be between {limits[0]} and {limits[1]}, not {value}")
    if choices := entry.metadata.get("choices"):
        value = value.lower() if kind is str else value
        if value not in choices:
            raise InputError(f"{key} must be one of {', '.join(map(str, choices))}, not {value!r}")
    return value


def _check_together(card: Card) -> None:
    needed = {"ideal": [], "ddr": ["port", "dram"], "hbm": ["port", "dram", "switch"]}[card.memory.kind]
    for table in ("port", "dram", "switch"):
        if (getattr(card, table) is None) == (table in needed):
            verb = "needs a" if table in needed else "takes no"
            raise InputError(f"memory of kind {card.memory.kind!r} {verb} [{table}] table")
    if card.switch and card.ports > card.channels:
        raise InputError(f"a switch has one port for each channel: {card.ports} ports exceed {card.channels} channels")
    if card.dram and 2 * (card.dram.refresh_ns + card.dram.rp_ns + card.dram.rcd_ns) > card.dram.refresh_interval_ns:
        raise InputError("dram.refresh_interval_ns must be at least twice refresh_ns + rp_ns + rcd_ns")
