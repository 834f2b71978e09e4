"""Parts of the arbiter, exported alone. Their states are few enough for proofs that hold for all time."""

from collections.abc import Callable
from typing import Any

from bitflume.export import Design, elaborate
from bitflume.ip.axi.arbiter import routing, scheduler, splitter
from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Channel, bits, index_width
from bitflume.spec.arbiter import ArbiterParams


def _splitter(params: ArbiterParams) -> Design:
    burst = Axi(params.width, params.id_bits, params.address_bits).ar
    ports = {"burst": burst, "piece": splitter.pieces(params), "port": bits(1), "params": params}
    return elaborate("bf_splitter", splitter.splitter, ports)


def _merge(params: ArbiterParams) -> Design:
    """The scheduler, with the handshakes around it."""
    inputs = [Channel(len=index_width(params.burst_beats)) for _ in range(params.masters)]
    ports = {"s_axis": inputs, "m_axis": Channel(len=len(inputs[0].len)), "owner": bits(index_width(params.masters))}
    sharing = scheduler.Sharing.among(list(range(params.masters)), params)
    return elaborate("bf_merge", routing.merge, ports | {"sharing": sharing})


PARTS: dict[str, Callable[[Any], Design]] = {"splitter": _splitter, "merge": _merge}
