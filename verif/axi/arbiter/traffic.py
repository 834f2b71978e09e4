"""Draws the masters' bursts, sends them, and holds all that the arbiter does with them to the model."""

import random
import zlib
from collections import Counter, defaultdict
from operator import itemgetter

from hypothesis import strategies as st

from bitflume.models.axi import hbm_arbiter as model
from bitflume.models.axi.hbm_arbiter import Burst, Memory
from bitflume.models.stream.transport import Beat
from bitflume.spec.arbiter import PAGE_BYTES, ArbiterParams, BurstType, Response
from bitflume.verif.kit.bench import Bench

type Bursts = list[list[Burst]]

_LONGEST = 40


class _FailingMemory(Memory):
    """One beat in eight answers with an error, of either kind."""

    def read(self, address: int) -> tuple[int, Response]:
        errors = {0: Response.SLVERR, 1: Response.DECERR}
        return super().read(address)[0], errors.get(zlib.crc32(b"%d" % address) % 16, Response.OKAY)


def fresh_memory(params: ArbiterParams, faults: bool = False) -> Memory:
    """Every beat holds a hash of its address."""

    def contents(address: int) -> int:
        return random.Random(address).getrandbits(params.width)

    return (_FailingMemory if faults else Memory)(contents)


def full_width(params: ArbiterParams, address: int, beats: int) -> Burst:
    return Burst(0, params.base + address, beats - 1, params.beat_bytes.bit_length() - 1)


@st.composite
def bursts(draw: st.DrawFn, params: ArbiterParams, lane: int) -> Burst:
    """Any burst, in pages that only `lane` uses; unless `direct`, some are unmapped or illegal."""
    widest = params.beat_bytes.bit_length() - 1
    size = draw(st.just(widest) | st.integers(0, widest))
    kind = int(draw(st.sampled_from([BurstType.INCR] * 3 + [BurstType.WRAP, BurstType.FIXED])))
    lengths = st.integers(0, 3) | st.integers(
        0, min(_LONGEST, PAGE_BYTES >> size) - 1 if kind == BurstType.INCR else 15
    )
    length = draw(st.sampled_from([1, 3, 7, 15]) if kind == BurstType.WRAP else lengths)
    room = PAGE_BYTES - (length << size if kind == BurstType.INCR else 0)
    offset = draw(st.integers(0, 40) | st.integers(0, room - 1) | st.integers(room - 9, room - 1)) % room
    offset -= offset % (1 << size) * (kind == BurstType.WRAP)
    reach = params.reachable_bytes
    channel, ids = draw(st.integers(0, (reach - 1) // params.channel_bytes)), 1 << params.id_bits
    pages = range(lane * PAGE_BYTES, min(params.channel_bytes, reach), (params.masters + 1) * PAGE_BYTES)
    page = params.base + channel * params.channel_bytes + pages[draw(st.just(0) | st.integers(0, len(pages) - 1))]
    # Without buffers only a common ID keeps two writes to one place in order.
    burst = Burst(channel % ids if params.direct else draw(st.integers(0, ids - 1)), page + offset, length, size, kind)
    if params.direct or draw(st.integers(0, 5)) < 5:
        return burst
    top = params.address_bits - 1
    oddities = [
        {"addr": (burst.addr + params.channels * params.channel_bytes) % (1 << params.address_bits)},
        {"addr": burst.addr ^ 1 << draw(st.integers(min(params.span_bits, top), top))},
        {"addr": page + PAGE_BYTES - 1},
        {"size": draw(st.integers(widest, 7))},
        {"burst": 3},
        {"burst": int(BurstType.WRAP)},
    ]
    return burst._replace(**draw(st.sampled_from(oddities)))


def traffic(params: ArbiterParams) -> dict[str, st.SearchStrategy[object]]:
    """Each master writes pages of its own, and all read others, so that no result depends on timing."""

    def each(absent: tuple[int, ...], writes: bool) -> st.SearchStrategy[object]:
        def of(master: int) -> st.SearchStrategy[list[Burst]]:
            some = st.lists(bursts(params, writes * (master + 1)), min_size=2, max_size=6)
            return st.just([]) if master in absent else some | some | some | st.just([])

        return st.tuples(*map(of, range(params.masters))).map(list)

    return {"reads": each(params.write_only, False), "writes": each(params.read_only, True), "seed": st.integers(0, 99)}


class Masters:
    """Sends bursts through the kit's channels, and expects the model's answers."""

    def __init__(self, bench: Bench, memory: Memory, seed: int = 0) -> None:
        self.bench, self.params, self.memory, self.random = bench, bench.params, memory, random.Random(seed)
        self.sent: dict[str, list[Burst]] = {"ar": [], "aw": []}
        self.answers: defaultdict[str, list[Beat]] = defaultdict(list)

    def read(self, master: int, burst: Burst) -> None:
        self.request(master, "ar", burst)
        self.expect(f"s_axi_{master}_r", model.read(burst, self.memory, self.params))

    def write(self, master: int, burst: Burst, beats: list[Beat] | None = None) -> None:
        beats = beats or self.draw_data(burst)
        self.request(master, "aw", burst)
        self.bench.send(f"s_axi_{master}_w", beats)
        self.expect(f"s_axi_{master}_b", [model.write(burst, beats, self.memory, self.params)])

    def expect(self, channel: str, beats: list[Beat]) -> None:
        """With `direct` IDs may overtake each other, so beats are only counted until the end."""
        self.answers[channel] += beats
        self.bench.expect(channel, [{} for _ in beats] if self.params.direct else beats)

    def request(self, master: int, channel: str, burst: Burst) -> None:
        self.sent[channel].append(burst)
        self.bench.send(f"s_axi_{master}_{channel}", [{name: int(value) for name, value in burst._asdict().items()}])

    def send_all(self, reads: Bursts, writes: Bursts) -> None:
        for send, lists in ((self.read, reads), (self.write, writes)):
            for master, own in enumerate(lists):
                for burst in own:
                    send(master, burst)

    def draw_data(self, burst: Burst) -> list[Beat]:
        """Random strobes, on the byte lanes that each beat may use."""
        lanes, bits = self.params.beat_bytes, self.random.getrandbits
        beats = []
        for index, address in enumerate(burst.addresses()):
            first = burst.addr if index == 0 or burst.burst == BurstType.FIXED else address
            usable = (1 << address % lanes + (1 << burst.size)) - (1 << first % lanes)
            strb = (bits(lanes) | bits(lanes)) & usable
            beats.append({"data": bits(self.params.width), "strb": strb, "last": int(index == burst.len)})
        return beats

    async def finish(self) -> None:
        """Waits for every answer. The ports must have been given the model's bursts, and no others."""
        await self.bench.drain(linger=15)
        for channel, answers in self.answers.items():
            came = self.bench.channels[channel].beats
            assert sorted(came, key=itemgetter("id")) == sorted(answers, key=itemgetter("id")), channel
        for channel, sent in self.sent.items():
            seen = Counter(
                (port, Burst(**request | {"id": 0}))
                for port in range(self.params.ports)
                if f"m_axi_{port}_{channel}" in self.bench.channels
                for request in self.bench.channels[f"m_axi_{port}_{channel}"].beats
            )
            assert seen == Counter(each for burst in sent for each in self.issued(burst))

    def issued(self, burst: Burst) -> list[tuple[int, Burst]]:
        if self.params.direct:
            return [(0, burst._replace(id=0))]
        return [
            (target.port, full_width(self.params, target.address - self.params.base, beats))
            for target, beats in model.pieces(burst, self.params)
        ]
