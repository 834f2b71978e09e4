"""The order in which the engine visits a box: row by row within a tile, tile by tile, component by component."""

from myhdl import always, always_comb, block, concat, modbv

from bitflume.ip.axi.dma_plan import log2
from bitflume.ip.hdl import Bundle, Channel, Parts, Wire, bits, connect, fixed, flag, index_width, like, module
from bitflume.ip.wiring import pack
from bitflume.spec.dma import DmaParams
from bitflume.spec.stencil_engine import CELL_BITS, SPACE_AXES, Offset

type Level = tuple[int, int]
"""A loop of the walk: its axis, and the cells of a tile along it, or 0 if it takes single steps."""


def levels(halo: Offset, tile: tuple[int, ...]) -> tuple[Level, ...]:
    """Innermost first. Neighbouring tiles overlap by the halo."""
    singles = [(axis, 0) for axis in range(1, len(halo))]
    tiles = [(axis, cells - halo[axis]) for axis, cells in enumerate(tile)]
    return (*singles[: SPACE_AXES - 1], *tiles, *singles[SPACE_AXES - 1 :])


def row_channel(rank: int, loops: tuple[Level, ...]) -> Channel:
    """`count` cells from the coordinates in `position`. Loop `level` stepped to reach it; for the first row that is
    one past the outermost. `line` numbers it in its tile. A row that is `warming` only fills the caches."""
    level = index_width(len(loops) + 1)
    return Channel(count=CELL_BITS, position=rank * CELL_BITS, line=CELL_BITS, level=level, warming=bool, last=bool)


class Place(Bundle):
    """Where an array lies: its buffer's byte `address` and `count` of elements, and the `offset` and `strides` of
    its cells there."""

    def __init__(self, address: Wire, count: Wire, offset: Wire, strides: list[Wire]) -> None:
        self.address, self.count, self.offset, self.strides = address, count, offset, strides


@module
def walk(
    clk: Wire, rst: Wire, launch: Wire, size: list[Wire], halo: list[Wire], rows: Channel, loops: tuple[Level, ...]
) -> Parts:
    """The rows of a box that is not empty, each tile led by its halo. A row every second cycle.

    It steps to the next row as soon as it offers one, so that no counter waits for `rows.ready`.
    """
    rank = len(size)
    spans = [next((cells for own, cells in loops if own == axis and cells), 0) for axis in range(rank)]
    axes, cells = [axis for axis, _ in loops], [each for _, each in loops]
    # Along each axis: where the tile begins, the box's last cell from there, and the row's place in the tile.
    origin, last, index, position = ([bits(CELL_BITS) for _ in range(rank)] for _ in range(4))
    goes_on, stepping, stepped = bits(len(loops) + 1), like(rows.level), like(rows.level)
    steps, has_next, settles, offering = flag(), flag(), flag(), flag()

    @always_comb
    def offer() -> None:
        rows.valid.next = offering and not rst
        rows.last.next = goes_on == 0
        settles.next = has_next and not offering

    @always_comb
    def choose() -> None:
        stepping.next = len(loops)
        for level in reversed(range(len(loops))):
            if goes_on[level]:
                stepping.next = level

    @always(clk.posedge)
    def settle() -> None:
        if settles:
            rows.count.next = spans[0] + halo[0] if spans[0] != 0 and last[0] >= spans[0] else last[0] + (halo[0] + 1)
            rows.level.next = stepped
            rows.line.next = index[min(1, rank - 1)]
            warming = modbv(0)[rank:]
            for axis in range(rank):
                position[axis].next = origin[axis] + index[axis]
                warming[axis] = axis != 0 and index[axis][CELL_BITS - 1]
            rows.warming.next = warming != 0
            more = modbv(0)[len(goes_on) :]
            for level in range(len(loops)):
                if cells[level]:
                    more[level] = last[axes[level]] >= cells[level]
                else:
                    more[level] = index[axes[level]] != last[axes[level]] and (
                        spans[axes[level]] == 0 or index[axes[level]] != spans[axes[level]] - 1
                    )
            goes_on.next = more
        if launch:
            goes_on.next = 0

    @always(clk.posedge)
    def step() -> None:
        if steps:
            stepped.next = stepping
            for level in range(len(loops)):
                if cells[level]:
                    if stepping == level:
                        origin[axes[level]].next = origin[axes[level]] + cells[level]
                        last[axes[level]].next = last[axes[level]] - cells[level]
                    elif stepping > level:
                        origin[axes[level]].next = 0
                        last[axes[level]].next = size[axes[level]] - 1
                elif stepping == level:
                    index[axes[level]].next = index[axes[level]] + 1
                elif stepping > level:
                    index[axes[level]].next = -halo[axes[level]]
        index[0].next = -halo[0]
        for axis in range(rank):
            if spans[axis] == 0:
                origin[axis].next = 0
                last[axis].next = size[axis] - 1
        steps.next = (launch or settles) and not rst
        has_next.next = (not (offering and rows.last) if steps else has_next and offering) and not rst
        offering.next = (not rows.ready if offering else has_next) and not rst

    return offer, choose, settle, step, pack(rows.position, position)


@module
def locate(
    clk: Wire,
    rst: Wire,
    rows: Channel,
    place: Place,
    lag: list[Wire],
    command: Channel,
    components: int,
    loops: tuple[Level, ...],
    params: DmaParams,
) -> Parts:
    """A DMA command for each row, of the cells that `lag` behind the tile's own. Latency 2, a row every second cycle.

    `place` and `lag` must be still for two cycles before the first row.
    """
    width, scale = params.address_bits, log2(params.element_bytes)
    axes, cells = [axis for axis, _ in loops], [each or 1 for _, each in loops]
    strides, stride = place.strides, command.fields.get("stride")
    # A tile is a power of two, less its halo.
    powers = [(each - 1).bit_length() for each in cells]
    halos = [_constant((1 << power) - each) for power, each in zip(powers, cells, strict=True)]
    lags, overlaps = [bits(width) for _ in strides], [bits(width) for _ in loops]
    steps = [bits(width) for _ in range(len(loops) + 1)]
    # Where each loop's present iteration began.
    began = [command.address, *(bits(width) for _ in loops[1:])]
    origin, source, distance = bits(width), bits(width), bits(width)
    sources = [*began[: len(loops)], origin]
    stepped, count, chosen, offering = like(rows.level), like(command.count), flag(), flag()
    products = [
        [_times(clk, fixed(True), *each) for each in zip(strides, lag, lags, strict=True)],
        [_times(clk, fixed(True), strides[axis], *each) for axis, *each in zip(axes, halos, overlaps, strict=True)],
        _times(clk, rows.ready, rows.count, _constant(components), count),
    ]

    @always_comb
    def handshake() -> None:
        command.valid.next = offering and not rst
        rows.ready.next = not chosen

    @always(clk.posedge)
    def prepare() -> None:
        total = modbv(0)[width:]
        for axis in range(len(lags)):
            total[:] = total - lags[axis]
        for level in range(len(loops)):
            steps[level].next = (strides[axes[level]].signed() << powers[level]) - overlaps[level] << scale
        steps[len(loops)].next = total << scale
        origin.next = place.address + (place.offset.signed() << scale)

    @always(clk.posedge)
    def advance() -> None:
        if not chosen:
            if rows.valid:
                source.next = sources[rows.level]
                distance.next = steps[rows.level]
                stepped.next = rows.level
        elif not offering:
            address = modbv(source + distance)[width:]
            for level in range(len(began)):
                if level == 0 or stepped >= level:
                    began[level].next = address
            command.count.next = count
        chosen.next = (offering if chosen else rows.valid) and not rst
        offering.next = (not command.ready if offering else chosen) and not rst

    return products, handshake, prepare, advance, [] if stride is None else connect(stride, strides[0])


def _constant(value: int) -> Wire:
    """With room for a sign."""
    return fixed(value, value.bit_length() + 1)


@block
def _times(clk: Wire, enable: Wire, value: Wire, factor: Wire, product: Wire) -> Parts:
    """Both are signed, and `factor` is small: a few additions are quicker than the DSP block that `*` would take."""
    sign = len(factor) - 1

    @always(clk.posedge)
    def add() -> None:
        if enable:
            total = modbv(-(value.signed() << sign if factor[sign] else 0))[len(product) :]
            for digit in range(sign):
                total[:] = total + (value.signed() << digit if factor[digit] else 0)
            product.next = total

    return add


class Beat(Bundle):
    """A word of cells on its way through a pipeline: the `position` of the first, and its `address` in the caches."""

    def __init__(self, rank: int, depths: tuple[int, ...]) -> None:
        self.valid = flag()
        self.position = [bits(CELL_BITS) for _ in range(rank)]
        self.address = [bits(index_width(depth)) for depth in depths]


def note_channel(lanes: int) -> Channel:
    """Which lanes of a word hold `cells` of the tile, whether it is the `last` of its row, or the `final` one."""
    return Channel(cells=lanes, last=bool, final=bool)


@module
def sequence(clk: Wire, rst: Wire, rows: Channel, skip: Wire, notes: Channel, beat: Beat) -> Parts:
    """Cuts rows into words, of which the first `skip` lie wholly in the halo. A word a cycle, but a row takes two.

    A word's `beat` follows its note by a cycle.
    """
    lanes, rank = len(notes.cells), len(beat.position)
    lane_bits = log2(lanes)
    busy, resting, begins, warming, last_row = (flag() for _ in range(5))
    left, skipping = bits(CELL_BITS), bits(len(skip))
    position = [bits(CELL_BITS) for _ in range(rank)]
    column = bits(len(beat.address[0]) if beat.address else 1)
    line = bits(len(beat.address[1]) - len(column) if len(beat.address) > 1 else 1)
    moves = flag()

    @always_comb
    def offer() -> None:
        notes.valid.next = busy and not resting and not rst
        notes.final.next = notes.last and last_row
        moves.next = notes.valid and notes.ready
        rows.ready.next = not busy or (moves and notes.last)
        notes.cells.next = (
            0 if warming or skipping != 0 else (1 << (left[lane_bits + 1 :] if notes.last else lanes)) - 1
        )

    @always(clk.posedge)
    def step() -> None:
        if moves or not busy:  # all that waits for the handshake is this enable
            if notes.last or not busy:
                busy.next = rows.valid
                left.next = rows.count
                notes.last.next = rows.count <= lanes
                skipping.next = skip
                begins.next = True
                warming.next = rows.warming
                last_row.next = rows.last
                column.next = 0
                line.next = rows.line
                for axis in range(rank):
                    position[axis].next = rows.position[(axis + 1) * CELL_BITS : axis * CELL_BITS]
            else:
                left.next = left - lanes
                notes.last.next = left <= 2 * lanes
                skipping.next = skipping - (skipping != 0)
                begins.next = False
                column.next = column + 1
                position[0].next = position[0] + lanes
        resting.next = moves and begins and notes.last  # a cache cannot serve one address in two cycles running
        beat.valid.next = moves and not rst
        for axis in range(rank):
            beat.position[axis].next = position[axis]
        for level in range(len(beat.address)):
            beat.address[level].next = concat(line, column) if level else column
        if rst:
            busy.next = False

    return offer, step
