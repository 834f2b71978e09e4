"""Small arbiters that between them hold every kind of logic, and a bench of masters and slaves for any."""

from dataclasses import replace

from bitflume.spec.arbiter import ArbiterParams
from bitflume.verif.axi.arbiter.slaves import Slave
from bitflume.verif.axi.arbiter.traffic import Masters, fresh_memory
from bitflume.verif.kit.bench import Bench

# Buffers, IDs and counters are short, so that short tests run out of them.
SMALL = ArbiterParams(
    width=32, address_bits=26, channel_mib=1, burst_beats=4, depth=16, id_bits=2, port_id_bits=3, counter_bits=0
)
_WEIGHTED = replace(SMALL, masters=3, read_only=(2,), policy="weighted", weights=(1, 3, 2), counter_bits=6)
ONE_PORT = replace(_WEIGHTED, depth=64, port_id_bits=4, channels=3, base=8 << 20)
TWO_PORTS = replace(SMALL, masters=2, ports=2, channels=4, address_map="interleaved", stripe_bytes=32)
DIRECT = replace(SMALL, read_only=(0,), write_only=(2,), port_id_bits=4, direct=True)


def attach(bench: Bench, faults: bool = False, seed: int = 0, latency: int = 0) -> tuple[Masters, list[Slave]]:
    """Masters that keep the model's memory, and slaves that keep another."""
    memory = fresh_memory(bench.params, faults)
    slaves = [Slave(bench, port, memory, seed + port, latency) for port in range(bench.params.ports)]
    return Masters(bench, fresh_memory(bench.params, faults), seed), slaves


async def finish(masters: Masters, slaves: list[Slave]) -> None:
    await masters.finish()
    assert slaves[0].memory.written == masters.memory.written
