"""The stream parts move bytes and compute nothing, so one file holds their models."""

type Beat = dict[str, int]


def queue(beats: list[Beat]) -> list[Beat]:
    """A register slice or a FIFO."""
    return list(beats)


def fork(beats: list[Beat], ways: int) -> list[list[Beat]]:
    return [list(beats) for _ in range(ways)]


def join(streams: list[list[Beat]], width: int) -> list[Beat]:
    return [
        {
            "data": sum(beat["data"] << way * width for way, beat in enumerate(beats)),
            "last": max(beat["last"] for beat in beats),
        }
        for beats in zip(*streams, strict=False)
    ]


def frame(vector: bytes, width: int) -> list[Beat]:
    """A vector on a stream of `width` bits, which is what `resize` must make of it at any width."""
    size = width // 8
    pieces = [vector[start : start + size] for start in range(0, len(vector), size)] or [b""]
    return [
        {"data": int.from_bytes(piece, "little"), "keep": (1 << len(piece)) - 1, "last": int(index == len(pieces))}
        for index, piece in enumerate(pieces, 1)
    ]
