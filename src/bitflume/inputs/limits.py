"""The sizes past which input is refused. Each is checked before memory is spent on it."""

from bitflume.spec.errors import InputError

MAX_DIMENSION = 2**28
MAX_ENTRIES = 2_000_000_000
MAX_CELLS_PER_SIDE = 100
MAX_LINE_LENGTH = 2**20

# Rows and columns cost memory even when empty, so a file must back a large size with entries.
FREE_DIMENSION = 2**24
DIMENSION_PER_ENTRY = 16

# What any compressed file may unpack to. Text gets less, being slower to read.
FREE_UNPACKED_BYTES = {"text": 2**24, "arrays": 2**26}
MAX_COMPRESSION_RATIO = 100


def check_size(where: str, shape: tuple[int, int], entries: int) -> None:
    for count, what, limit in (
        (shape[0], "rows", MAX_DIMENSION),
        (shape[1], "columns", MAX_DIMENSION),
        (entries, "entries", MAX_ENTRIES),
    ):
        if count > limit:
            raise InputError(f"{where}: {count:,} {what} are past the limit of {limit:,}")


def check_claimed_size(where: str, shape: tuple[int, int], entries: int) -> None:
    """As `check_size`, for a matrix that so far is only a file's claim."""
    check_size(where, shape, entries)
    if max(shape) > FREE_DIMENSION + DIMENSION_PER_ENTRY * entries:
        raise InputError(
            f"{where}: a size of {shape[0]:,} x {shape[1]:,} with {entries:,} entries is past the limit of "
            f"{FREE_DIMENSION:,} rows or columns plus {DIMENSION_PER_ENTRY} for each entry"
        )


def check_unpacked_size(where: str, content: str, unpacked: int, packed: int) -> None:
    if unpacked > FREE_UNPACKED_BYTES[content] + MAX_COMPRESSION_RATIO * packed:
        raise InputError(
            f"{where}: unpacks to more than the limit of {MAX_COMPRESSION_RATIO} times its size; "
            "if you trust it, store it uncompressed"
        )


def check_length(where: str, found: int, needed: int | None) -> None:
    if needed is not None and found != needed:
        raise InputError(f"{where} has {found} values, but {needed} are needed")
