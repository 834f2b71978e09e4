"""Parameters and errors of the SpMV unit that reads plain CSR. docs/spmv-csr.md explains them."""

from dataclasses import dataclass
from enum import IntFlag

from bitflume.spec.fp import FloatParams
from bitflume.spec.operators import OPERATORS
from bitflume.spec.params import param, powers_of_two
from bitflume.spec.spmv import ORDERS
from bitflume.spec.stream import BEAT_BITS

INDEX_BITS = 32
INDEX_DTYPE = "<i4"
MAX_INDEX = (1 << INDEX_BITS - 1) - 1
ERROR_BITS = 8


class CsrError(IntFlag):
    ROW_PTR = 1
    LENGTH = 2
    COLUMN = 4
    FETCH = 8

    def explain(self) -> str:
        meanings = {
            CsrError.ROW_PTR: "row_ptr decreases, or does not start at 0",
            CsrError.LENGTH: "col_ind and values do not both have the length that row_ptr ends with",
            CsrError.COLUMN: "a column index is out of range",
            CsrError.FETCH: "a fetch of x was answered with the wrong number of beats",
        }
        return "; ".join(meanings[each] for each in self)


@dataclass(frozen=True)
class CsrParams(FloatParams):
    order: str = param("free", "sequential sums each row left to right; free cuts long rows into segments", ORDERS)
    lanes: int = param(4, "non-zeros a cycle", (2, 4, 8))
    cache: int = param(1 << 14, "elements of x on chip", powers_of_two(32, 1 << 17))
    segment: int = param(96, "the longest row that order=free sums whole", range(8, 1025, 8))

    @property
    def line_elements(self) -> int:
        """A line of the cache is a beat of x."""
        return BEAT_BITS // self.format.width

    @property
    def lines(self) -> int:
        return self.cache // self.line_elements

    @property
    def slots(self) -> int:
        """Segments being summed at once: the cycles round the ring of adders."""
        return self.lanes * OPERATORS["add"].latency(self.format) + 1

    @property
    def buffered_chunks(self) -> int:
        """Room for a segment in every slot, and for a few more that are coming in or going out."""
        return 1 << ((self.slots + 3) * (self.segment // self.lanes + 1) - 1).bit_length()

    @property
    def longest_segment(self) -> int:
        """In sequential order a cut changes no bit but costs a wait, so segments fill half the buffer."""
        return self.segment if self.order == "free" else (self.buffered_chunks // 2 - 1) * self.lanes
