"""The policies: who is served next."""

from typing import NamedTuple

from myhdl import always, always_comb, block, concat, modbv

from bitflume.ip.hdl import Parts, Wire, bits, flag, like, module
from bitflume.spec.arbiter import QUANTUM_BEATS, ArbiterParams


class Sharing(NamedTuple):
    policy: str
    weights: tuple[int, ...]

    @classmethod
    def among(cls, masters: list[int], params: ArbiterParams) -> "Sharing":
        return cls(params.policy, tuple(map(params.weight, masters)))


@block
def next_in_turn(requests: Wire, previous: Wire, choice: Wire, rotates: bool = True) -> Parts:
    """The first request after `previous`, going round; or the lowest, unless it `rotates`."""

    @always_comb
    def choose() -> None:
        choice.next = len(requests) - 1
        for way in range(len(requests) - 2, -1, -1):
            if requests[way]:
                choice.next = way
        if rotates:
            for way in range(len(requests) - 1, 0, -1):
                if requests[way] and previous < way:
                    choice.next = way

    return choose


@module
def scheduler(
    clk: Wire,
    rst: Wire,
    requests: list[Wire],
    lengths: list[Wire],
    taken: Wire,
    granted: Wire,
    grants: list[Wire],
    owner: Wire,
    sharing: Sharing,
) -> Parts:
    """Decides in each cycle in which nothing is `granted`. The grant stands from the next cycle until it is `taken`.

    round_robin: the first request after the last owner. priority: the lowest request.
    weighted: as round_robin, among those not in debt. A grant costs its beats; when all who ask are in debt, each
    debtor is paid its weight in quanta instead.
    """
    count = len(requests)
    weighted = sharing.policy == "weighted"
    in_debt = [flag() for _ in requests]
    eligible, choice, payday = bits(count), like(owner), flag()
    turn = next_in_turn(eligible, owner, choice, sharing.policy != "priority")
    accounts = [
        _account(clk, rst, grants[way], taken, lengths[way], payday, in_debt[way], QUANTUM_BEATS * weight)
        for way, weight in enumerate(sharing.weights if weighted else ())
    ]

    @always_comb
    def qualify() -> None:
        if weighted:
            eligible.next = concat(*reversed(requests)) & ~concat(*reversed(in_debt))
            payday.next = not granted and eligible == 0 and concat(*requests) != 0
        else:
            eligible.next = concat(*reversed(requests))

    @always(clk.posedge)
    def decide() -> None:
        if not granted and eligible != 0:
            granted.next = True
            owner.next = choice
            for way in range(count):
                grants[way].next = choice == way
        if taken or rst:
            granted.next = False
            for way in range(count):
                grants[way].next = False
        if rst:
            owner.next = count - 1

    return turn, accounts, qualify, decide


@block
def _account(clk: Wire, rst: Wire, grant: Wire, taken: Wire, length: Wire, payday: Wire, debt: Wire, pay: int) -> Parts:
    width = max(pay - 1, (1 << len(length)) - 1).bit_length() + 1
    balance = bits(width)

    @always_comb
    def sign() -> None:
        debt.next = balance[width - 1]

    @always(clk.posedge)
    def book() -> None:
        if rst:
            balance.next = pay - 1
        elif (grant and taken) or (payday and debt):
            change = modbv((1 << width) - 1 ^ length if grant else pay)[width:]
            balance.next = balance + change

    return sign, book
