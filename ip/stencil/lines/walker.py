"""The order in which a plane's elements move between memory and the chip."""

from myhdl import always, always_comb, modbv

from bitflume.ip.hdl import Parts, Record, Wire, bits, clone, flag, index_width, like, module
from bitflume.spec.lines import Group


class Element(Record):
    """`final` marks those that a short lane lacks."""

    def __init__(self, row_bits: int) -> None:
        super().__init__(offset=32, row=row_bits, wanted=bool, final=bool)


@module
def walker(
    clk: Wire, start: Wire, job: Record, shape: Record, step: Wire, element: Element, ends: Wire, more: Wire, lanes: int
) -> Parts:
    """Goes through the batches in turn, an `element` each `step`, for as long as there are `more`.

    It takes a `Group` of lines at a time: the first position of each, then the second, and so on.
    A batch closes with `lanes` + 1 idle steps, which empty `skewed`; `ends` is high before the last of them.
    """
    cursor = Record(offset=32, in_row=32, left=32, thread=len(job.batch))  # of the current line
    saved, following = clone(cursor), clone(cursor)  # of the group's first line, and of the next line
    lane, idle = bits(index_width(lanes)), bits((lanes + 1).bit_length())
    positions, offset, row = like(shape.positions), bits(32), like(element.row)
    last_lane, last_line, last_position, ends_group = flag(), flag(), flag(), flag()
    fields = [list(vars(each).values()) for each in (cursor, saved, following)]
    current, kept, upcoming = fields

    @always_comb
    def wire() -> None:
        last_lane.next = job.rotates == 0 or lane == lanes - 1
        last_line.next = cursor.thread == 1 and last_lane
        ends_group.next = last_line or (
            job.rotates == 0 and (shape.group == Group.LINE or (shape.group == Group.ROW and cursor.in_row == 1))
        )
        last_position.next = positions == 1
        following.offset.next = cursor.offset + (shape.wrap if cursor.in_row == 1 else shape.across)
        following.in_row.next = job.extent if cursor.in_row == 1 else cursor.in_row - 1
        following.left.next = cursor.left - (cursor.left != 0)
        following.thread.next = job.batch if last_line else cursor.thread - last_lane
        element.offset.next = cursor.offset + offset
        element.row.next = row + cursor.thread - 1
        element.wanted.next = idle == 0 and cursor.left != 0
        element.final.next = last_position if job.rotates != 0 else cursor.left <= job.extent
        ends.next = idle == 1
        more.next = idle != 0 or saved.left != 0 or saved.thread != job.batch

    @always(clk.posedge)
    def advance() -> None:
        moves = bool(step and idle == 0)
        if step:
            idle.next = idle - 1 if idle != 0 else (lanes + 1 if last_line and last_position else 0)
        if moves and ends_group:
            positions.next = positions - 1
            offset.next = offset + shape.along
            row.next = row + job.pitch
        if start or (moves and last_position and ends_group):
            positions.next = shape.positions
            offset.next = 0
            row.next = 0
        if moves:
            lane.next = 0 if last_lane else lane + 1
            for field in range(len(current)):
                current[field].next = kept[field] if ends_group and not last_position else upcoming[field]
                if ends_group and last_position:
                    kept[field].next = upcoming[field]
        if start:
            idle.next = 0
            lane.next = 0
            for each in range(2):
                fields[each][0].next = 0
                fields[each][1].next = job.extent
                fields[each][2].next = job.lines
                fields[each][3].next = job.batch

    return wire, advance


@module
def skewed(
    clk: Wire,
    rst: Wire,
    step: Wire,
    early: Element,
    late: Element,
    own: Record,
    short: Wire,
    idle: Wire,
    request: Record,
    size: int,
) -> Parts:
    """One link of a chain through the lanes. Each is a step behind the last, so no two want the same lane's plane."""
    early_fields, late_fields = list(vars(early).values()), list(vars(late).values())

    @always(clk.posedge)
    def shift() -> None:
        if step:
            for field in range(len(late_fields)):
                late_fields[field].next = early_fields[field]
            request.address.next = own.address + late.offset.signed() * size
            request.row.next = own.row + late.row
            request.wanted.next = late.wanted and not (late.final and short) and not idle
        if rst:
            late.wanted.next = False
            request.wanted.next = False

    return shift


def rotation_latency(lanes: int) -> int:
    return ((lanes - 1).bit_length() + 1) // 2


@module
def rotate(clk: Wire, amount: Wire, words: list[Wire], rotated: list[Wire], sign: int, stride: int = 1) -> Parts:
    """Word k goes to place k + `sign` × `amount`, going round. It takes a cycle for each two bits of the amount."""
    count, is_last = len(words), 4 * stride >= len(words)
    moved, rest = rotated if is_last else clone(words), like(amount)

    @always(clk.posedge)
    def turn() -> None:
        digit = modbv(amount)[2:]
        for place in range(count):
            moved[place].next = words[place]
            for choice in range(1, 4):
                if digit == choice:
                    moved[place].next = words[(place - sign * choice * stride) % count]
        if not is_last:
            rest.next = amount >> 2

    return turn if is_last else (turn, rotate(clk, rest, moved, rotated, sign, 4 * stride))
