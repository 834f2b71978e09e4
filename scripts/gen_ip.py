"""Exports a block as Verilog: the same as `bitflume export`."""

import sys

from bitflume.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
