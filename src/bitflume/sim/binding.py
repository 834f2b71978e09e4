"""cpp/device.h and cpp/simulator.h, for ctypes."""

import ctypes
import operator
from collections.abc import Iterable
from ctypes import c_char_p, c_double, c_int, c_int64, c_uint32, c_uint64, c_void_p
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from bitflume.platforms import Card
from bitflume.sim.build import core_library
from bitflume.spec.errors import DeviceError, InputError

RUNNING, FAULT = 1, -3

_CALLS: dict[str, list[Any]] = {
    "bf_open": [c_char_p, c_void_p],
    "bf_allocate": [c_void_p, c_uint64, c_uint32, c_void_p],
    "bf_free": [c_void_p, c_uint64],
    "bf_copy_in": [c_void_p, c_uint64, c_void_p, c_uint64],
    "bf_copy_out": [c_void_p, c_uint64, c_void_p, c_uint64],
    "bf_open_kernel": [c_void_p, c_char_p, c_void_p, c_uint32, c_void_p],
    "bf_reset": [c_void_p],
    "bf_write_registers": [c_void_p, c_void_p, c_void_p, c_uint32],
    "bf_read_registers": [c_void_p, c_void_p, c_void_p, c_uint32],
    "bf_start": [c_void_p, c_void_p, c_uint32],
    "bf_wait": [c_void_p, c_uint64],
    "bf_counters": [c_void_p, c_void_p, c_void_p, c_void_p],
}
_SIMULATOR_CALLS: dict[str, list[Any]] = {
    "bf_sim_bus_error": [c_void_p, c_uint64, c_uint64, c_int, c_int],
    "bf_sim_stalls": [c_void_p, c_double],
    "bf_sim_latency": [c_void_p, c_uint64, c_uint64],
    "bf_sim_quiet_work": [c_void_p, c_int],
    "bf_sim_hang_cycles": [c_void_p, c_uint64],
    "bf_sim_measure": [c_void_p, c_uint32, c_void_p, c_void_p, c_uint32],
}


class CTraffic(ctypes.Structure):
    _fields_ = [(name, c_int64) for name in ("bytes", "bursts", "first_cycle", "last_cycle")]


@cache
def library() -> ctypes.CDLL:
    """The simulator's core."""
    return bind(core_library(), _CALLS | _SIMULATOR_CALLS)


def bind(path: Path, calls: dict[str, list[Any]] = _CALLS) -> ctypes.CDLL:
    """An implementation of device.h. Its calls raise where they would return a negative status."""
    core = ctypes.CDLL(path)
    core.bf_last_error.restype = c_char_p

    def check(status: Any, *_: Any) -> Any:
        if status < 0:
            raise (DeviceError if status == FAULT else InputError)(core.bf_last_error().decode(errors="replace"))
        return status

    for name, arguments in calls.items():
        call = getattr(core, name)
        call.argtypes, call.errcheck = arguments, check
    for call in (core.bf_close, core.bf_close_kernel):
        call.argtypes, call.restype = [c_void_p], None
    return core


def unsigned(value: int, bits: int, what: str) -> int:
    """ctypes would silently drop the bits that do not fit."""
    if not 0 <= operator.index(value) < 1 << bits:
        raise InputError(f"{what} must be from 0 to 2**{bits} - 1, not {value}")
    return int(value)


def words(values: Iterable[int], what: str) -> ctypes.Array[c_uint32]:
    checked = [unsigned(value, 32, what) for value in values]
    return (c_uint32 * len(checked))(*checked)


def settings(card: Card, seed: int = 0) -> str:
    """The text that makes `bf_open` simulate this card. `seed` draws the junk, the power-up state and the stalls."""
    values: dict[str, object] = {"seed": unsigned(seed, 32, "the seed")}
    for key, value in asdict(card).items():
        values |= {f"{key}.{inner}": item for inner, item in value.items()} if isinstance(value, dict) else {key: value}
    return " ".join(f"{key}={value}" for key, value in values.items() if isinstance(value, int | float))
