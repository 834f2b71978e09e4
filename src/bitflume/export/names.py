"""Gives the things in one Verilog module the names they have in the source, made legal and unique."""

import itertools
from typing import Any

from bitflume.ip.hdl import Memory, members

# IEEE 1800-2017, which includes Verilog's: tools often read .v files as SystemVerilog.
_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins
binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const
constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge
else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule
endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect
export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global
highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input
inside instance int integer interconnect interface intersect join join_any join_none large let liblist library local
localparam logic longint macromodule mailbox matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority process
program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc
randcase randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0
rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared semaphore sequence shortint shortreal
showcancelled signed small soft solve specify specparam static string strong strong0 strong1 struct super supply0
supply1 sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0
tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until until_with untyped use
uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
bool wone wreal
"""


class Names:
    def __init__(self) -> None:
        self.signals: dict[str, Any] = {}  # and memories, in order of first use
        self._taken = set(_KEYWORDS.split())
        self._given: dict[int, str] = {}
        self._proposed: dict[int, str] = {}
        self._variables: dict[str, str] = {}

    def claim(self, wanted: str) -> str:
        candidates = itertools.chain([wanted], (f"{wanted}_{count}" for count in itertools.count(1)))
        name = next(name for name in candidates if name not in self._taken)
        self._taken.add(name)
        return name

    def propose(self, scope: dict[str, Any], prefix: str = "") -> None:
        """Notes the names that a block's variables give to signals; the first that a signal gets stands."""
        for variable, value in scope.items():
            if isinstance(value, Memory):
                self._proposed.setdefault(id(value), prefix + variable)
            for member in members(prefix + variable, value):
                self._proposed.setdefault(id(member.signal), member.name)

    def of(self, signal: Any, fallback: str = "net") -> str:
        if id(signal) not in self._given:
            self._given[id(signal)] = name = self.claim(self._proposed.get(id(signal), fallback))
            self.signals[name] = signal
        return self._given[id(signal)]

    def variable(self, wanted: str) -> str:
        """The name of a process's variable, which processes share but no signal does."""
        if wanted not in self._variables:
            self._variables[wanted] = self.claim(wanted)
        return self._variables[wanted]
