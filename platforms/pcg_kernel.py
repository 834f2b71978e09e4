"""The `pcg` system as a kernel, and the largest one that a card holds."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

from bitflume.platforms.card import Card
from bitflume.spec.errors import InputError
from bitflume.spec.host import EngineSpec
from bitflume.spec.pcg import MAX_CUS, PcgParams
from bitflume.spec.stream import BEAT_BITS, BEAT_BYTES

FILL = 0.7  # of each resource; the rest is for the vendor's shell, and for routing
# By yosys for UltraScale+: the LUTs outside the CUs; and a CU's LUTs, its stripes aside, and DSPs.
_LOGIC = {"f64": (19_000, 49_000, 156), "f32": (14_000, 48_000, 80), "mixed": (19_000, 58_700, 208)}
_STRIPE_LUTS, _READER_BRAMS = 1000, 7.5
_URAM_DEPTH, _BRAM_BITS = 4096, 32768
# An iteration, roughly: passes over the vectors, or lines moved for each if they spill; the cycles that a barrier, each
# CU's share of the sums, and a read from each neighbour add.
_PASSES, _SPILLED_LINES = 9, 14
_BARRIER_CYCLES, _CYCLES_A_CU, _NEIGHBOUR_CYCLES, _NEIGHBOURS = 200, 40, 70, 8
_TOP_RUNG = 16  # the CUs that 32 HBM channels feed


class Footprint(NamedTuple):
    lut: int
    dsp: int
    bram: int
    uram: int


def footprint(params: PcgParams, has_uram: bool = True) -> Footprint:
    """From the synthesis of its modules. A long test holds it within 2% of the whole system's."""
    hub_luts, unit_luts, unit_dsps = _LOGIC["mixed" if params.mixed else params.dtype]
    bram, uram = _READER_BRAMS * (params.stripes + 1), 0
    window = 3 * params.banks, params.lines, params.format.width  # x, and two sets of sums
    for count, depth, width in (window, (2 * BEAT_BITS // 64, params.vector_lines, 64)):
        if has_uram and width == 64 and depth >= _URAM_DEPTH // 2:
            uram += count * -(-depth // _URAM_DEPTH)
        else:
            bram += count * depth * width / _BRAM_BITS
    luts = hub_luts + params.cus * (unit_luts + _STRIPE_LUTS * params.stripes)
    return Footprint(luts, params.cus * unit_dsps, math.ceil(params.cus * bram), params.cus * uram)


def pcg_kernel(params: PcgParams) -> EngineSpec:
    pointers = tuple((f"{name}_address", port) for name, port in params.buffers.items())
    return EngineSpec(
        "pcg",
        "bitflume.ip.linalg.pcg.system:pcg",
        params,
        params.arguments,
        params.ports,
        params.results,
        pointers=pointers,
    )


@functools.lru_cache(typed=True)
def fit_system(card: Card, dtype: str, cus: int | str, mixed: bool = False) -> PcgParams:
    """`cus` is a number, or "max". Each gets the ports that a beat a cycle needs, and the widest window that fits."""
    wanted = str(cus).lower()
    if wanted != "max" and not (wanted.isdecimal() and int(wanted) > 0):
        raise InputError(f"cus must be a whole number from 1, or max, not {cus!r}")
    stripes = min(card.ports, 4, math.ceil(BEAT_BYTES * card.kernel_mhz / 1000 / card.port_gb_per_s))
    one = PcgParams(dtype, mixed=mixed, stripes=stripes, port_limit=min(card.ports, 32))
    lines = one.vector_lines if card.resources.uram else 1024
    # A lone CU, or two, would spill through too few channels, and have RAM to spare. Together they never hold less
    # than three quarters of what fewer CUs do, so that more are never slower.
    deep = {1: 4 * lines, 2: 2 * lines} if card.resources.uram else {}
    fitting = {}
    # Behind a switch, CUs that shared a port would hold all the others back.
    for count in range(1, min(MAX_CUS, card.ports // stripes if card.switch else MAX_CUS) + 1):
        sizes = (one.window, deep.get(count, lines)), (one.window, lines), (one.window // 2, lines)
        choices = (replace(one, cus=count, window=window, vector_lines=depth) for window, depth in sizes)
        if not (found := next((each for each in choices if _fits(each, card)), None)):
            break
        fitting[count] = found
    fitting.setdefault(1, replace(one, vector_lines=lines))  # even where the card gives no resources
    if wanted != "max" and int(wanted) not in fitting:
        kind = "mixed" if mixed else dtype
        raise InputError(
            f"cus={cus} is too many for {card.name}: its ports and {FILL:.0%} of its area hold {len(fitting)} in {kind}"
        )
    chosen = fitting[len(fitting) if wanted == "max" else int(wanted)]
    unlimited = replace(chosen, port_limit=32)
    return unlimited if unlimited.ports <= card.ports else chosen  # so that cards share builds


def useful_cus(params: PcgParams, card: Card, rows: int, nnz: int) -> int:
    """How many of the system's CUs a solve gains from. A further one must promise more than the estimate may err by."""
    port = card.port_gb_per_s * 1000 / card.kernel_mhz / BEAT_BYTES  # lines a cycle

    def cycles(cus: int) -> float:
        lines = rows / params.banks
        rate = min(cus, port * min(cus * params.stripes, params.port_limit))
        spills = 3 * lines > cus * params.vector_lines
        passes = _SPILLED_LINES * lines / min(rate, cus * port) if spills else _PASSES * lines / cus
        beats = nnz / (2 * params.narrow.size) / rate
        if cus == 1:
            return beats + passes
        cut = min(2, 1 + 1.5 * math.sqrt(cus * nnz) / rows)  # entries that join two parts are stored in both
        halo = max(0, _NEIGHBOUR_CYCLES * min(cus - 1, _NEIGHBOURS) - (2 - cut) * beats)  # the own block hides the rest
        return cut * beats + passes + halo + _BARRIER_CYCLES + _CYCLES_A_CU * cus

    def gains(more: int, fewer: int) -> bool:
        return cycles(more) < 0.97 * cycles(fewer) - _BARRIER_CYCLES

    # A ladder that does not depend on the system's size, so that a larger system never takes a slower rung.
    rows = max(1, rows)
    rung = min(range(1, _TOP_RUNG + 1), key=cycles)
    while rung > params.cus:
        rung = next((fewer for fewer in range(rung - 1, 1, -1) if gains(rung, fewer)), 1)
    if rung == _TOP_RUNG and gains(params.cus, rung):
        return params.cus
    return rung if gains(rung, 1) else 1


def _fits(params: PcgParams, card: Card) -> bool:
    need = footprint(params, has_uram=card.resources.uram > 0)
    return all(used <= FILL * getattr(card.resources, name) for name, used in need._asdict().items())
