"""Places and routes a five-point kernel on an ECP5, with exclusive-ors in place of arithmetic that would not fit."""

import argparse

from bitflume.spec import stream


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beat", type=int, default=512, help="bits of a port: 512 takes 10 CPU-minutes, 128 takes 3")
    stream.BEAT_BITS = parser.parse_args().beat
    stream.BEAT_BYTES = stream.BEAT_BITS // 8

    # These copy the beat's width as they are imported.
    from bitflume.platforms.kernel import export_kernel
    from bitflume.stencils import stencil
    from bitflume.synthesis import clock

    window = stencil("i32")(lambda u: u[0, -1] ^ u[0, 1] ^ u[-1, 0] ^ u[1, 0])
    placed = clock(export_kernel(window.build(tile=[1024]).kernel), seeds=[1])
    print(f"{placed.mhz:.0f} MHz", *placed.path, sep="\n")


if __name__ == "__main__":
    main()
