"""Puts into words how a job failed, for every kind of kernel."""

import re
from collections.abc import Mapping

from bitflume.sim import Counters
from bitflume.spec.dma import Fault
from bitflume.spec.errors import DeviceError
from bitflume.spec.host import AnyKernel, EngineSpec
from bitflume.spec.kernel import CULPRIT_SHIFT, KernelSpec
from bitflume.spec.pcg import Trouble

_MEANINGS: dict[int, str] = {
    Fault.ADDRESS: "an address was misaligned, or an access lay outside its buffer",
    Fault.READ: "the memory answered a read with an error",
    Fault.WRITE: "the memory answered a write with an error",
    Fault.SHORT: "a vector was shorter than the place for it",
    Fault.LONG: "a vector was longer than the place for it",
    Fault.CORE: "the core found its input malformed",
    Trouble.DAMAGED: "what it read was damaged: the checksum does not match",
}


def require_success(spec: AnyKernel, status: int) -> None:
    """Raises `DeviceError` unless `status` is zero."""
    if not status:
        return
    transfers = spec.transfers if isinstance(spec, KernelSpec) else ()
    culprits = ", ".join(each.name for bit, each in enumerate(transfers, CULPRIT_SHIFT) if status >> bit & 1)
    reasons = "; ".join(meaning for fault, meaning in _MEANINGS.items() if status & fault)
    raise DeviceError(f"kernel {spec.name} failed{culprits and f' on {culprits}'}: {reasons or hex(status)}")


def compare_checksums(spec: KernelSpec, found: Mapping[str, int], expected: Mapping[str, int]) -> None:
    """Both are by the names of their registers."""
    for bit, transfer in enumerate(spec.transfers, CULPRIT_SHIFT):
        if (register := spec.checksums.get(transfer.name)) and register.name in expected:
            require_success(spec, (Trouble.DAMAGED | 1 << bit) * (found[register.name] != expected[register.name]))


def name_streams(message: str, spec: AnyKernel, values: Mapping[str, int], counters: Counters) -> str:
    """A device's report, which knows only ports, with the streams that use them and those that are unfinished."""

    def port_and_streams(found: re.Match[str]) -> str:
        port = int(found[1])
        if isinstance(spec, EngineSpec):
            names = [name.removesuffix("_address") for name, home in spec.pointers if home == port]
        else:
            names = [each.name for each in spec.transfers if port in each.ports]
        return f"{found[0]} ({', '.join(names)})" if names else found[0]

    message = re.sub(r"m_axi_(\d+)", port_and_streams, message)
    if isinstance(spec, KernelSpec) and "hangs" in message and (waiting := _unfinished(spec, values, counters)):
        message += f"; unfinished: {', '.join(waiting)}"
    return message.replace("the kernel", f"kernel {spec.name}", 1)


def _unfinished(spec: KernelSpec, values: Mapping[str, int], counters: Counters) -> list[str]:
    """Transfers whose ports have moved fewer bytes than their own vector has."""
    return [
        f"{each.name} at {moved} of {due} bytes"
        for transfers, traffic in ((spec.readers, counters.reads), (spec.writers, counters.writes))
        for each in transfers
        if "count" in each.registers and not each.by_core
        if (moved := sum(traffic[port].bytes for port in each.ports))
        < (due := values.get(each.registers["count"].name, 0) * each.element_bytes)
    ]
