"""Steps the general engine through its batches, phases and threads."""

from enum import IntEnum

from myhdl import always, always_comb, block

from bitflume.ip.hdl import Parts, Record, Wire, bits, clone, fixed, flag, index_width, like, module
from bitflume.spec.threads import COUNT_BITS, FAULT_BITS, ThreadProgram

SETTLING = 3  # cycles from a phase's last result until the memory units show that they have work


class _State(IntEnum):
    IDLE = 0
    SPAWN = 1
    ISSUE = 2
    LAND = 3
    DRAIN = 4


class Control(Record):
    """`thread` is issued and `landing` comes out of its datapath. `draining` lasts until memory is quiet."""

    def __init__(self, program: ThreadProgram) -> None:
        width = index_width(program.threads)
        super().__init__(phase=index_width(len(program.phases)), thread=width, landing=width)
        vars(self).update(issue=flag(), spawning=flag(), draining=flag(), fault=bits(FAULT_BITS))


@block
def enter(clk: Wire, rst: Wire, control: Control, enables: list[Wire], thread: Wire) -> Parts:
    """A thread enters its datapath in the cycle after it is issued, when its registers have been read."""

    @always(clk.posedge)
    def follow() -> None:
        thread.next = control.thread
        for index in range(len(enables)):
            enables[index].next = control.issue and control.phase == index and not rst

    return follow


@module
def odometer(clk: Wire, start: Wire, issue: Wire, spawning: Wire, extents: list[Wire], axes: list[Wire]) -> Parts:
    entered, left = flag(), clone(extents)

    @always(clk.posedge)
    def count() -> None:
        entered.next = issue and spawning
        carry = bool(entered)
        for axis in range(len(axes)):
            if start or (carry and left[axis] == 1):
                axes[axis].next = 0
                left[axis].next = extents[axis]
            elif carry:
                axes[axis].next = axes[axis] + 1
                left[axis].next = left[axis] - 1
            carry = bool(carry and left[axis] == 1)

    return count


@module
def sequencer(
    clk: Wire,
    rst: Wire,
    start: Wire,
    busy: Wire,
    job: list[Wire],
    result: Record,
    control: Control,
    table: tuple[tuple[bool, int | None, int | None], ...],
) -> Parts:
    entry, count, batch = job
    state, left, last = bits(3), bits(COUNT_BITS), like(control.thread)
    branching, waiting, settling = flag(), flag(), bits(SETTLING.bit_length())
    end = len(table)
    serial = [fixed(each[0]) for each in table]
    following, taken = (
        [fixed(end if at is None else at, end.bit_length()) for at in column]
        for column in list(zip(*table, strict=True))[1:]
    )
    target = bits(end.bit_length())

    @always_comb
    def wire() -> None:
        busy.next = state != _State.IDLE
        control.issue.next = state == _State.ISSUE and (result.valid or not waiting)
        control.draining.next = state == _State.DRAIN
        target.next = taken[control.phase] if branching else following[control.phase]

    @always(clk.posedge)
    def step() -> None:
        if control.issue:
            control.thread.next = control.thread + 1
            waiting.next = serial[control.phase]
            if control.thread == last:
                state.next = _State.LAND
        if result.valid:
            control.landing.next = control.landing + 1
            branching.next = branching or result.branch
            if control.fault == 0:
                control.fault.next = result.fault
            if control.landing == last:
                state.next = _State.DRAIN
                settling.next = SETTLING
        if state == _State.DRAIN and settling != 0:
            settling.next = settling - 1
        advancing = bool(state == _State.DRAIN and settling == 0 and not result.pending)
        if advancing or state == _State.SPAWN:
            control.thread.next = 0
            control.landing.next = 0
            control.spawning.next = not advancing
            control.phase.next = target if advancing else entry
            branching.next = False
            waiting.next = False
            state.next = _State.ISSUE
        if state == _State.SPAWN:
            last.next = left - 1 if left < batch else batch - 1
            left.next = 0 if left < batch else left - batch
        if advancing and (target == end or control.fault != 0):
            state.next = _State.IDLE if left == 0 or control.fault != 0 else _State.SPAWN
        if start:
            left.next = count
            control.fault.next = 0
            state.next = _State.SPAWN if count != 0 and batch != 0 and entry < end else _State.IDLE
        if rst:
            state.next = _State.IDLE
            control.fault.next = 0

    return wire, step
