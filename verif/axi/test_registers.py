from hypothesis import strategies as st

from bitflume.models.axi.registers import Registers
from bitflume.spec.registers import CONTROL, Control, RegisterParams
from bitflume.verif.axi.host import Host
from bitflume.verif.kit import holds

PARAMS = RegisterParams(arguments=(40, 1, 32), results=(35,))
OFFSETS = st.sampled_from([0, 4, 8, 12]) | st.sampled_from([*range(0, 0x2C, 4), 0x40, 0x810, 0xFFC])
STEPS = st.one_of(
    st.tuples(st.just("read"), OFFSETS),
    st.tuples(st.just("write"), OFFSETS, st.binary(min_size=1, max_size=4) | st.sampled_from([b"\x81", b"\x03"])),
    st.tuples(st.just("write"), st.integers(0, 0x28), st.binary(min_size=1, max_size=12)),
    st.tuples(st.just("signal"), st.booleans(), st.booleans(), st.booleans(), st.integers(0, 2**35 - 1)),
)


async def attach_host(bench):
    dut = bench.dut
    host = Host(bench, bench.params.layout()).bus
    for half, names in ((host.write_if, ("aw", "w", "b")), (host.read_if, ("ar", "r"))):
        for name in names:
            getattr(half, f"{name}_channel").set_pause_generator(bench.pauses())
    dut.ap_done.value = dut.ap_ready.value = dut.ap_idle.value = dut.result_0.value = 0
    await bench.out_of_reset()
    await bench.wait(1)
    return host


async def pulse(bench, done, ready):
    bench.dut.ap_done.value, bench.dut.ap_ready.value = done, ready
    await bench.wait(1)
    bench.dut.ap_done.value = bench.dut.ap_ready.value = 0


@holds("registers", [PARAMS], lambda params: {"steps": st.lists(STEPS, min_size=12, max_size=30)}, examples=25)
async def test_behaves_as_its_model(bench, steps):
    dut, host, model = bench.dut, await attach_host(bench), Registers(bench.params.layout())
    for step in [*steps, *(("read", offset) for offset in range(0, 0x28, 4))]:
        match step:
            case "read", offset:
                assert await host.read_dword(offset) == model.read(offset), f"at {offset:#x}"
            case "write", offset, data:
                await host.write(offset, data)
                for index, byte in enumerate(data):
                    model.write(offset + index, byte)
            case "signal", done, ready, idle, result:
                dut.ap_idle.value, dut.result_0.value = model.idle, model.values["result_0"] = idle, result
                await pulse(bench, done, ready)
                model.signal(done, ready)
        await bench.wait(1)
        assert (bool(dut.ap_start.value), bool(dut.irq.value)) == (model.start, model.irq)
        for argument in model.layout.arguments:
            assert int(dut[argument.name].value) == model.values[argument.name]


@holds("registers", [PARAMS], lambda params: {"delay": st.integers(0, 15)}, examples=12)
async def test_a_polling_host_sees_each_done_once(bench, delay):
    host = await attach_host(bench)
    await host.write_dword(CONTROL, 1 << Control.START)
    seen = []

    async def poll():
        seen.append(await host.read_dword(CONTROL))

    for _ in range(8):
        bench.start(poll())
    await bench.wait(delay)
    await pulse(bench, True, True)
    await bench.until(lambda: len(seen) == 8)
    await poll()
    finished = 1 << Control.DONE | 1 << Control.READY
    assert seen.count(finished) == 1
    before = seen.index(finished)
    assert seen == [1 << Control.START] * before + [finished] + [0] * (8 - before)
