"""The fabric generator: sites and switchboxes, wired as `spec.fabric.Fabric.graph` says."""

import pkgutil
from collections import defaultdict

from myhdl import always, always_comb, concat

from bitflume.ip.fabric.line import flag_line, line, long_line, timer
from bitflume.ip.fabric.shadow import shadow
from bitflume.ip.fabric.switchbox import crosspoint
from bitflume.ip.hdl import Bundle, Channel, Parts, Ports, Record, Wire, bits, connect, fixed, flag, like, module
from bitflume.ip.wiring import pack, unpack
from bitflume.spec.cores import Core
from bitflume.spec.fabric import ALWAYS, CLEAR_SIGN, CONFIG_BITS, FLIP_SIGN, GUARDED, OFF, Fabric, switch_name


class Items(Bundle):
    """A work-item's inputs. Stateful cores begin afresh at the `first`; only one that is `kept` stores results."""

    def __init__(self, shape: Fabric) -> None:
        self.valid, self.first, self.kept = flag(), flag(), flag()
        self.words = [bits(shape.width) for _ in range(shape.inputs)]


@module
def fabric(
    clk: Wire,
    rst: Wire,
    s_axis_config: Channel,
    commit: Wire,
    loaded: Wire,
    refused: Wire,
    items: Items,
    results: list[Record],
    shape: Fabric,
) -> Parts:
    """An intermediate fabric. It takes a work-item a cycle, never stalls, and answers each in order with all `results`,
    after the latency that its configuration gives.

    A configuration may load while items flow; one of the wrong length or signature is refused. Commit it only when
    every item has been answered, and offer none in that cycle or the next.
    """
    words = [bits(CONFIG_BITS) for _ in range(shape.config_words)]
    whole = bits(CONFIG_BITS * len(words))
    settings = {name: bits(field.bits) for name, field in shape.fields.items()}
    by_site: dict[str, Record] = defaultdict(Record)
    for name, signal in settings.items():
        owner, _, field = name.partition(".")
        setattr(by_site[owner], field, signal)
    clear, marks, late_marks, entering = flag(), bits(2), bits(2), bits(2)
    loader = shadow(clk, rst, s_axis_config, commit, loaded, refused, words, shape.signature)
    fields = [pack(whole, words), unpack(whole, list(settings.values()))]
    now = like(settings["latency"])
    timing = [timer(clk, clear, now), flag_line(clk, clear, now, settings["latency"], marks, late_marks)]

    @always_comb
    def mark() -> None:
        clear.next = rst or (commit and loaded)
        marks.next = concat(items.kept, items.valid)
        entering.next = concat(items.first, items.valid)

    tracks = sources = [bits(shape.width) for _ in range(shape.sources)]
    switchboxes = []
    for stage, column in enumerate(shape.graph):
        before, tracks = tracks, [bits(shape.width) for _ in column]
        boxes = defaultdict(list)
        for track, choices in enumerate(column):
            boxes[choices].append(track)
        for choices, own in boxes.items():
            selects = [settings[switch_name(stage, track)] for track in own]
            switchboxes.append(_switchbox(clk, [before[k] for k in choices], selects, [tracks[k] for k in own]))

    sites = []
    for index, site in enumerate(shape.sites):
        setting, pins = by_site[site.name], [tracks[pin] for pin in shape.pins[index]]
        if site.core:
            own_timing = [clear, now, entering] * site.core.stateful
            sites.append(_core_site(clk, rst, own_timing, setting, pins, sources[index], site.core))
        elif site.role == "constant":
            sites.append(connect(sources[index], setting.value))
        elif site.role == "input":
            sites.append(long_line(clk, now, setting.wait, items.words[site.number], sources[index]))
        elif site.role == "delay":
            sites.append(_delay_site(clk, now, setting, pins[0], sources[index]))
        else:
            sites.append(_output_site(clk, setting, late_marks, pins, results[site.number]))
    return loader, fields, timing, mark, switchboxes, sites


@module
def _switchbox(clk: Wire, inputs: list[Wire], selects: list[Wire], outputs: list[Wire]) -> Parts:
    """Static and fully connected. Its tracks have no valid, since the schedule says when each word comes."""
    return [crosspoint(clk, inputs, select, output) for select, output in zip(selects, outputs, strict=True)]


@module
def _delay_site(clk: Wire, now: Wire, setting: Record, pin: Wire, source: Wire) -> Parts:
    between = like(pin)
    return line(clk, setting.wait_0, pin, between), long_line(clk, now, setting.wait, between, source)


@module
def _core_site(
    clk: Wire, rst: Wire, timing: list[Wire], setting: Record, pins: list[Wire], source: Wire, core: Core
) -> Parts:
    """A core behind the lines that bring its operands level. Only a stateful one has `timing`."""
    cut, operands = ([bits(core.width) for _ in pins] for _ in range(2))
    parts = [connect(narrow, wide) for narrow, wide in zip(cut, pins, strict=True)]
    parts += [line(clk, vars(setting)[f"wait_{pin}"], cut[pin], operands[pin]) for pin in range(len(pins))]
    if len(pins) < core.pins:
        operands = [*operands, setting.value]
    if core.signs:
        plain, operands = operands, [like(each) for each in operands]
        sign = core.modes[0].format.width - 1
        parts += [_signed(vars(setting)[f"sign_{pin}"], plain[pin], operands[pin], sign) for pin in range(core.pins)]
    enable, first, result = flag(), flag() if core.stateful else fixed(False), bits(core.width)
    if core.stateful:
        clear, now, entering = timing
        arriving, offered = like(entering), like(entering)
        parts += [flag_line(clk, clear, now, setting.wait, offered, arriving), unpack(arriving, [enable, first])]
        parts.append(_if_used(setting.used, entering, offered))
    else:
        parts.append(connect(enable, setting.used))
    unit = pkgutil.resolve_name(core.hardware)(clk, rst, enable, first, setting.mode, operands, result, core)
    return parts, unit, connect(source, result)


@module
def _if_used(used: Wire, marks: Wire, passed: Wire) -> Parts:
    @always_comb
    def gate() -> None:
        passed.next = marks if used else 0

    return gate


@module
def _signed(change: Wire, word: Wire, changed: Wire, sign: int) -> Parts:
    @always_comb
    def apply() -> None:
        negative = bool(word[sign] and change & CLEAR_SIGN == 0)
        changed.next = concat(negative != (change & FLIP_SIGN != 0), word[sign:])

    return apply


@module
def _output_site(clk: Wire, setting: Record, marks: Wire, pins: list[Wire], result: Record) -> Parts:
    word, early_guard, guard = like(pins[0]), bits(1), bits(1)
    lines = line(clk, setting.wait_0, pins[0], word), line(clk, setting.wait_1, early_guard, guard)

    @always(clk.posedge)
    def deliver() -> None:
        result.valid.next = marks[0]
        result.data.next = 0 if setting.mode == OFF else word
        result.mask.next = marks[1] and (setting.mode == ALWAYS or (setting.mode == GUARDED and guard[0]))

    return connect(early_guard, pins[1]), lines, deliver


def ports(shape: Fabric) -> Ports:
    return {
        "s_axis_config": Channel(data=CONFIG_BITS, last=bool),
        **{name: flag() for name in ("commit", "loaded", "refused")},
        "items": Items(shape),
        "results": [Record(valid=bool, data=shape.width, mask=1) for _ in range(shape.outputs)],
        "shape": shape,
    }
