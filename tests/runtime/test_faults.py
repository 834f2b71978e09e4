"""Every fault, in every system: the job is right or reports an error, touches only its own, and the next is right."""

import itertools
import re
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest

from bitflume import compile_kernel
from bitflume.runtime.host import Runner
from bitflume.runtime.kernel import Registers
from bitflume.runtime.satellites import Satellites
from bitflume.sim import Counters
from bitflume.spec import registers
from bitflume.spec.dsp import Sweep
from bitflume.spec.errors import BitflumeError
from bitflume.spec.satellites import job
from bitflume.spec.stream import BEAT_BYTES
from bitflume.verif.systems import routines
from bitflume.verif.systems.table import SYSTEMS, Scattered

QUICK = "axpy_kernel", "spmv_kernel", "pcg", "threads"
SIZE, HANG_CYCLES = 100, 8000
RIGHT, WRONG = "right", "wrong"
STRAY = "outside the job's buffers"
BREACH = r"m_axi_\d+( \(.*\))?:|still open|s_axi_control|Verilog stopped"


@dataclass
class Launch:
    """One of a job's launches, for a fault to change. All but `buffers` come from its sound run."""

    kernel: Registers
    values: dict
    buffers: list
    counters: Counters | None = None
    written: tuple = ()
    max_cycles: int = 2**62
    addresses: tuple = ()

    def be_impatient(self):
        self.max_cycles = 4 * self.counters.cycles + 2 * HANG_CYCLES

    def named(self, pattern):
        """The places in `buffers` of those whose registers match."""
        wanted = [value for name, value in self.values.items() if re.fullmatch(f"({pattern})_address.*", name)]
        return [place for place, address in enumerate(self.addresses) if address in wanted]


class Rig:
    def __init__(self, name, device, monkeypatch, seed):
        self.system, self.device, self.random = SYSTEMS[name], device, np.random.default_rng(seed)
        self.job, self.fault, self.launches = self.system.jobs(device, self.system.params), None, []
        device.set_hang_cycles(HANG_CYCLES)
        launch = Registers.launch
        monkeypatch.setattr(Registers, "launch", lambda *given, **named: self.intercept(launch, *given, **named))

    def intercept(self, launch, kernel, values, buffers, max_cycles=None, progress=None):
        now = Launch(kernel, dict(values), list(dict.fromkeys(buffers)))
        now.addresses = [buffer.address for buffer in now.buffers]
        faulty = self.fault and len(self.launches) == self.target
        self.launches.append(now)
        if faulty:
            now.counters, now.written = self.sound.counters, self.sound.written
            self.fault(now)
        before = [buffer.read().tobytes() for buffer in now.buffers]
        try:
            outcome = launch(kernel, now.values, buffers, now.max_cycles, progress)
        finally:
            changed = {at for at, buffer in enumerate(now.buffers) if buffer.read().tobytes() != before[at]}
            self.spoilt = changed - set(now.written) if faulty else self.spoilt
        now.counters, now.written = outcome.counters, tuple(changed)
        return outcome

    def draw(self, size=SIZE):
        """Runs a new job soundly, and picks the launch that faults will meet."""
        self.seed, self.size = self.random.integers(2**32), size
        assert self.run(None) == RIGHT
        self.target = self.random.integers(len(self.launches))
        self.sound = self.launches[self.target]
        return self.sound

    def run(self, fault):
        self.fault, self.launches, self.spoilt = fault, [], set()
        try:
            return RIGHT if self.job(np.random.default_rng(self.seed), self.size) else WRONG
        except BitflumeError as error:
            assert not re.search(BREACH, str(error))
            return str(error)

    def suffer(self, fault, may_stray=False):
        """How the job ends. The next is on the same kernel, with no reset unless the host made one."""
        outcome = self.run(fault)
        assert may_stray or (STRAY not in outcome and not self.spoilt), (outcome, self.launches[self.target].values)
        self.device.inject_bus_error(0, 0)
        self.device.inject_latency(0)
        assert self.run(None) == RIGHT, f"after: {outcome}"
        return outcome


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.long] * (name not in QUICK)) for name in SYSTEMS])
def open_rig(request):
    @contextmanager
    def opened(seed=0):
        seed += 1000 * request.config.getoption("seed")
        with Scattered(seed) as device, pytest.MonkeyPatch.context() as monkeypatch:
            yield Rig(request.param, device, monkeypatch, seed)

    return opened


@pytest.fixture
def rig(open_rig):
    with open_rig() as rig:
        yield rig


@pytest.fixture
def rounds(request):
    return range(request.config.getoption("effort"))


def test_any_power_up_state_and_any_stalls_give_the_right_result(open_rig, rounds):
    for seed in range(1, 1 + 4 * len(rounds)):
        with open_rig(seed) as rig:
            rig.device.inject_stalls(seed % 4 * 0.3)
            for size in (SIZE, 0, int(rig.random.integers(20))):
                rig.draw(size)


@pytest.mark.long
def test_jobs_of_every_size_give_the_right_result(rig, rounds):
    for _, size in itertools.product(rounds, np.geomspace(1, rig.system.largest, 16)):
        rig.device.inject_stalls(rig.random.choice([0, 0, 0.3, 0.8]))
        rig.draw(int(size))


def test_a_reset_at_any_time_leaves_nothing_behind(rig, rounds):
    for _, stalls in itertools.product(rounds, (0, 0, 0.5)):
        rig.device.inject_stalls(stalls)
        counters = rig.draw(2 * SIZE).counters
        busy = [(each.first_cycle, each.last_cycle) for each in counters.reads + counters.writes if each.bytes]
        for first, last in [(1, counters.cycles), *rig.random.choice(busy, 3)]:
            cycles = int(rig.random.integers(first, last + 1))
            outcome = rig.suffer(lambda launch, cycles=cycles: setattr(launch, "max_cycles", cycles))
            assert outcome == RIGHT or "not done within" in outcome


@pytest.mark.long
def test_a_reset_as_bursts_begin_leaves_nothing_behind(rig, rounds):
    for _, stalls in itertools.product(rounds, (0, 0, 0.9, 0.9)):
        rig.device.inject_stalls(stalls)
        counters = rig.draw().counters
        starts = [each.first_cycle for each in counters.reads + counters.writes if each.bytes]
        for cycles in itertools.chain(*(range(start - 3, start) for start in (min(starts), max(starts)))):
            outcome = rig.suffer(lambda launch, cycles=cycles: setattr(launch, "max_cycles", cycles))
            assert outcome == RIGHT or "not done within" in outcome


def test_a_bus_error_is_reported(rig, rounds):
    for _ in rounds:
        sound = rig.draw()
        for place, whole in itertools.product(range(len(sound.buffers)), (False, True)):

            def fault(launch, place=place, whole=whole):
                buffer = launch.buffers[place]
                start = 0 if whole else int(rig.random.integers(buffer.nbytes + 1))
                rig.device.inject_bus_error(buffer.address + start, buffer.nbytes if whole else 1)

            outcome = rig.suffer(fault)
            assert "the memory answered" in outcome or (outcome == RIGHT and not (whole and place in sound.written))


def flip(data, random):
    data[random.integers(len(data))] ^= 1 << random.integers(8)


def scramble(data, random):
    beat = data[random.integers(len(data)) // BEAT_BYTES * BEAT_BYTES :][:BEAT_BYTES]
    beat[:] = random.integers(256, size=len(beat))


def cut_short(data, random):
    data[random.integers(len(data)) :] = 0


def slip(data, random):
    """Two neighbouring beats change places."""
    pair = data[random.integers(len(data)) // BEAT_BYTES * BEAT_BYTES :][: 2 * BEAT_BYTES]
    pair[:] = np.roll(pair, BEAT_BYTES)


def test_damage_to_a_matrix_or_program_is_reported_and_no_damage_spreads(rig, rounds):
    found = Counter()
    for _ in rounds:
        sound = rig.draw()
        filled = [place for place, buffer in enumerate(sound.buffers) if buffer.nbytes]
        places = sound.named(rig.system.checked) or filled
        for damage in (flip, flip, scramble, cut_short, slip) * (5 if rig.system.checked else 2):

            def fault(launch, damage=damage, places=places):
                buffer = launch.buffers[rig.random.choice(places)]
                damage(data := buffer.read(), rig.random)
                buffer.write(data)
                launch.be_impatient()

            found[rig.suffer(fault)] += 1
    if rig.system.checked:
        assert WRONG not in found and any("checksum does not match" in each for each in found)


def test_a_wild_value_in_any_register_is_reported(rig, rounds):
    """The host's own code refuses these, so they are put in behind its back."""
    for _ in rounds:
        sound = rig.draw(SIZE // 2)
        for register in (each for each in sound.kernel.spec.layout.arguments if each.name in sound.values):
            name, top = register.name, (1 << register.bits) - 1
            right, is_address = sound.values[name] & top, re.fullmatch(r".*_address(_\d+)?|base_\d+", name)
            huge = top // 2 - int(rig.random.integers(top // 4 + 1)) & -BEAT_BYTES
            for value in (top, huge) if is_address else (top, huge, right // 2):

                def fault(launch, name=name, value=value):
                    launch.values[name] = value
                    launch.be_impatient()

                is_cut = value < right and re.fullmatch("matrix_count|entry_rounds_.*", name)
                if not is_cut and (is_address or re.fullmatch(rig.system.extents, name)):
                    rig.suffer(fault, may_stray=True)
                    continue
                outcome, what = rig.suffer(fault), f"{name} = {value:#x}, not {right:#x}"
                assert "hangs" not in outcome, what
                if is_cut or (value > right and not re.fullmatch(rig.system.operands, name)):
                    assert outcome != WRONG and "not done" not in outcome, what


@pytest.mark.long
@pytest.mark.parametrize("open_rig", ["stencil", "fabric"], indirect=True)
def test_a_row_of_a_billion_cells_ends_once_it_leaves_a_buffer(rig, rounds):
    def fault(launch):
        launch.values |= {name: 2**30 for name in launch.values if re.fullmatch(r"size_0|.*high_0", name)}
        launch.be_impatient()

    for _, stalls, size in itertools.product(rounds, (0, 0.5, 0.9), (1, SIZE, 30 * SIZE)):
        rig.device.inject_stalls(stalls)
        rig.draw(size)
        assert "lay outside its buffer" in rig.suffer(fault)


def test_extreme_latency_changes_no_bit(rig, rounds):
    rig.device.set_hang_cycles(100_000)
    for _ in rounds:
        ports = range(rig.draw().kernel.spec.ports)
        for slow in (ports, [rig.random.choice(ports)]):
            assert rig.suffer(lambda _, slow=slow: rig.device.inject_latency(4500, slow)) == RIGHT


def test_a_port_that_never_answers_is_named(rig, request):
    if request.config.getoption("rtl_coverage") and "satellites" in request.node.name:
        pytest.skip("this kernel has hung only once its state repeats, which counters of coverage never let it")
    sound, named = rig.draw(), 0
    for port in range(sound.kernel.spec.ports):
        outcome = rig.suffer(lambda _, port=port: rig.device.inject_latency(2**60, [port]))
        assert outcome == RIGHT or re.search(rf"hangs: .* m_axi_{port}( \(.*\))? [RB] waits for the memory", outcome)
        named += outcome != RIGHT
    assert named


def test_done_raises_the_interrupt_status_and_arguments_read_back(rig):
    hardware, enables = (
        rig.draw().kernel.hardware,
        {registers.GLOBAL_INTERRUPT_ENABLE: 1, registers.INTERRUPT_ENABLE: 3},
    )
    hardware.write_many(enables)
    assert rig.run(None) == RIGHT
    assert hardware.read(registers.INTERRUPT_STATUS) == 3
    hardware.write_many({registers.INTERRUPT_STATUS: 3, **dict.fromkeys(enables, 0)})
    assert hardware.read_many([registers.INTERRUPT_STATUS, 0xFFC]) == [0, 0]
    layout = rig.sound.kernel.spec.layout
    for register in layout.arguments:
        offsets = layout.offsets[register.name]
        hardware.write_many(dict.fromkeys(offsets, 0xFFFFFFFF))
        assert sum(word << 32 * k for k, word in enumerate(hardware.read_many(offsets))) == (1 << register.bits) - 1
    rig.sound.kernel.reset()


@pytest.mark.long
def test_satellites_send_results_that_piled_up_and_may_work_long_on_one():
    with Scattered() as device:
        device.inject_stalls(0.9)
        device.set_hang_cycles(1000)
        system, words = Satellites(device, SYSTEMS["satellites_kernel"].params), np.arange(64)
        system.run(job({"memory_0_fill": "host"}), words)
        reads = {"memory_0_address": "generator_0"}
        assert (
            system.run(job(reads | {"host": "memory_0"}, (Sweep(0, 64, rows=100),)), (), 6400).tolist()
            == [*words] * 100
        )
        squares = job(reads | {"mac_a": "memory_0", "mac_b": "memory_0", "host": "mac"}, (Sweep(3, 3000, 0),))
        assert system.run(squares, (), 1) == [9 * 3000]


def test_a_routine_that_works_on_registers_alone_has_not_hung():
    kernel = compile_kernel(routines.FORTRAN, "quiet")
    arguments = {"n": 1, "m": 1, "x": [[0]], "y": [[300]]}
    with Scattered() as device:
        device.set_hang_cycles(300)
        outcome = kernel.run(arguments, backend=Runner(device, kernel.program))
    assert outcome.cost.cycles > 3000 and outcome.cost.launches == 1
    assert outcome.outputs["x"] == kernel.run(arguments, backend="model").outputs["x"]
