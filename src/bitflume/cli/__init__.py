"""The `bitflume` command."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from bitflume.cli import interrupts
from bitflume.spec.errors import BitflumeError, InputError

BAD_INPUT, FAILED, SIGNALLED = 2, 3, 128


def status_of(error: BaseException) -> int:
    return BAD_INPUT if isinstance(error, InputError) else FAILED


def main(argv: Sequence[str] | None = None) -> int:
    """With no `argv` it is the program, and takes over the process's signals."""
    signals: list[int] = []
    try:
        with interrupts.watched() if argv is None else nullcontext(signals) as signals:
            return _run(argv)
    except BaseException as error:
        if signals or isinstance(error, KeyboardInterrupt):
            print("bitflume: interrupted", file=sys.stderr)
            return SIGNALLED + (signals[0] if signals else signal.SIGINT)
        if not isinstance(error, BitflumeError | OSError | MemoryError):
            raise
        if not isinstance(error, BrokenPipeError):  # as under `| head`
            print(f"bitflume: error: {str(error) or 'out of memory'}", file=sys.stderr)
        if isinstance(error, OSError) and argv is None:  # or Python would try to write the report again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return status_of(error)


def _run(argv: Sequence[str] | None) -> int:
    from bitflume.cli.arguments import parser

    arguments = parser().parse_args(argv)
    if argv is None and arguments.command == "export":
        # Its sample jobs are tiny, and run in less time than Numba would take to compile their models.
        os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
    # Each command loads only the libraries that it needs.
    status: int = getattr(importlib.import_module(f"bitflume.cli.{arguments.home}"), arguments.command)(arguments)
    sys.stdout.flush()
    return status
