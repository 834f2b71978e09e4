"""Makes Ctrl-C, `kill` and a closed terminal all end a command in the same, tidy way."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ExtensionFileLoader
from types import FrameType
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def watched() -> Iterator[list[int]]:
    """Each raises `KeyboardInterrupt`, and is added to the list that this yields. Afterwards each ends the process.

    The list tells the cause where a library has turned the interrupt into an error of its own.
    """
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if _starts_an_extension(frame):
            _send_again(number)
        elif not isinstance(sys.exception(), KeyboardInterrupt):  # a second one must not cut the tidying short
            raise KeyboardInterrupt

    def raise_again(lost: Any) -> None:
        """Python drops what is raised in a finaliser or in a callback from C, and Numba has many."""
        if not received:
            sys.__unraisablehook__(lost)
        elif isinstance(lost.exc_value, KeyboardInterrupt):
            _send_again(received[0])

    def handle_with(handler: Any) -> None:
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, handler)

    sys.unraisablehook = raise_again
    os.register_at_fork(after_in_child=lambda: handle_with(signal.SIG_DFL))
    handle_with(interrupt)
    try:
        yield received
    finally:
        handle_with(signal.SIG_DFL)


def _starts_an_extension(frame: FrameType | None) -> bool:
    """Some libraries in C++, such as islpy, abort the process if an exception is raised then."""
    loading = ExtensionFileLoader.create_module.__code__, ExtensionFileLoader.exec_module.__code__
    return any(each.f_code in loading for each, _ in traceback.walk_stack(frame))


def _send_again(number: int) -> None:
    timer = threading.Timer(0.05, os.kill, [os.getpid(), number])
    timer.daemon = True
    timer.start()
