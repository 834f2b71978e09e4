import json
import random
import subprocess

import pytest
from cocotb.triggers import RisingEdge
from hypothesis import strategies as st

from bitflume.catalogue import find
from bitflume.export import write_design
from bitflume.models.fabric.switchbox import routes, switchbox
from bitflume.spec.errors import ParameterError
from bitflume.spec.switchbox import SwitchboxParams
from bitflume.verif.kit import holds

ELASTIC = [SwitchboxParams(width=8, config_width=4), SwitchboxParams(width=8, tracks=1, topology="disjoint")]
STATIC = [SwitchboxParams(width=8, topology="full", flow="static", config_width=8)]
MUTATED = {"switchbox": [ELASTIC[0], *STATIC]}


def loads(params):
    """Any bits at all, now and then too few or too many."""
    word, count = st.integers(0, (1 << params.config_width) - 1), params.config_words
    whole = st.lists(word, min_size=count, max_size=count)
    return {
        "loads": st.lists(whole | whole | st.lists(word, min_size=1, max_size=2 * count + 2), min_size=1, max_size=4),
        "commits": st.lists(st.booleans(), max_size=9).map(lambda pattern: [*pattern, True]),
    }


def send_load(bench, load):
    bench.send("s_axis_config", [{"data": word, "last": at == len(load) - 1} for at, word in enumerate(load)])


def high(signal):
    return str(signal.value) == "1"


async def check(bench, loads, commits, words):
    """`commits` is the pattern on `commit`. Each input offers `words` random words."""
    params, dut, noise = bench.params, bench.dut, random.Random(len(loads))
    is_static = params.flow == "static"
    for load in loads:
        send_load(bench, load)
    for name in [] if is_static else params.names:
        bench.send(f"s_axis_{name}", [{"data": noise.getrandbits(params.width)} for _ in range(words)])
        bench.channels[f"m_axis_{name}"].driven = True

    def moved(port):
        return high(dut[f"{port}_tvalid"]) and (is_static or high(dut[f"{port}_tready"]))

    due = [load for load in loads if len(load) == params.config_words]
    verdicts, refused, routed = [len(load) != params.config_words for load in loads], False, {}
    epochs, delivered, cycle, quiet = [([0], {})], {name: [] for name in params.names}, 0, 0
    config = bench.channels["s_axis_config"]
    while due or config.waiting or config.offering or quiet < 4:
        dut.commit.value = commits[cycle % len(commits)]
        for name in params.names if is_static else []:
            dut[f"s_axis_{name}_tvalid"].value = cycle < words and noise.random() < 0.8
            dut[f"s_axis_{name}_tdata"].value = noise.getrandbits(params.width)
        await RisingEdge(dut.clk)
        if high(dut.rst):  # not `out_of_reset`, whose last edge may already end a load of one word
            continue
        cycle, quiet = cycle + 1, quiet + 1
        offering = [name for name in params.names if high(dut[f"m_axis_{name}_tvalid"])]
        for name in params.names:
            if moved(f"s_axis_{name}"):
                assert is_static or name in routed.values(), f"a word of {name} is lost"
                epochs[-1][1].setdefault(name, []).append(int(dut[f"s_axis_{name}_tdata"].value))
                quiet = 0
            if name in offering and moved(f"m_axis_{name}"):
                delivered[name].append(int(dut[f"m_axis_{name}_tdata"].value))
        for name in set() if is_static else set(routed.values()) - {routed.get(output) for output in offering}:
            assert high(dut[f"s_axis_{name}_tready"]), f"{name} waits, though its outputs are idle"
        if offering or config.offering:
            quiet = 0
        assert high(dut.refused) == refused, "`refused` does not describe the latest load"
        if all(high(dut[f"s_axis_config_t{field}"]) for field in ("valid", "ready", "last")):
            refused = verdicts.pop(0)
        if high(dut.commit) and high(dut.loaded):
            routed, quiet = routes(params, due[0]), 0
            epochs.append((due.pop(0), {}))
    assert delivered == switchbox(params, epochs)


@holds("switchbox", ELASTIC + STATIC, loads, examples=15)
async def test_each_word_follows_the_configuration_that_it_was_taken_under(bench, loads, commits):
    await check(bench, loads, commits, words=32)


@holds("switchbox", ELASTIC[:1], examples=10)
async def test_a_lone_word_offered_during_reset_is_refused(bench):
    await check(bench, [[0]], [True], words=1)


@holds("switchbox", MUTATED["switchbox"], examples=10)
async def test_every_route_carries_words(bench):
    params = bench.params
    configurations = [
        params.configuration({name: params.names[source] for name, source in zip(params.names, sources, strict=True)})
        for sources in zip(*params.choices, strict=True)
    ]
    await check(bench, configurations, [False] * 19 + [True], words=20 * len(configurations) + 20)


@holds("switchbox", ELASTIC[:1], examples=1, stalls=False)
async def test_multicasts_a_word_a_cycle_across_a_commit(bench):
    bench.dut.commit.value = 1
    for second in ("north_0", "south_1"):
        send_load(bench, bench.params.configuration({"east_0": "west_0", second: "west_0"}))
    beats = [{"data": word} for word in range(30)]
    bench.send("s_axis_west_0", beats)
    bench.expect("m_axis_east_0", beats)
    before, after = (bench.channels[f"m_axis_{name}"] for name in ("north_0", "south_1"))
    before.driven = after.driven = True
    await bench.drain()
    taken = bench.channels["s_axis_west_0"].cycles
    assert bench.channels["m_axis_east_0"].cycles == list(range(taken[0] + 1, taken[0] + 31))
    assert before.beats and after.beats and before.beats + after.beats == beats


@pytest.mark.parametrize("params", [ELASTIC[0], *STATIC], ids=["ready_valid", "static"])
def test_only_reset_reaches_an_output_without_a_register(params, tmp_path):
    write_design(find("switchbox").export(params), tmp_path)
    script = "hierarchy -top bf_switchbox; proc; flatten; select o:* %ci*:-$dff i:* %i; write_json -selected cone.json"
    subprocess.run(["yosys", "-q", "-p", script, *map(str, tmp_path.glob("*.v"))], cwd=tmp_path, check=True)
    assert set(json.loads((tmp_path / "cone.json").read_text())["modules"]["bf_switchbox"]["netnames"]) == {"rst"}


@pytest.mark.parametrize("tracks", [1, 2, 3, 5, 16])
def test_topologies(tracks):
    disjoint, wilton, full = (SwitchboxParams(tracks=tracks, topology=name) for name in ("disjoint", "wilton", "full"))
    for params, count in ((disjoint, 3), (wilton, 3), (full, 3 * tracks)):
        pairs = {(output, source) for output, choices in enumerate(params.choices) for source in choices}
        assert len(pairs) == 4 * tracks * count and pairs == {pair[::-1] for pair in pairs}
    for params, count in ((disjoint, 1), (wilton, tracks)):
        reached = {0}
        for _ in range(4 * tracks):
            reached |= {source for output in reached for source in params.choices[output]}
        assert len({each % tracks for each in reached}) == count


def test_a_route_that_the_topology_lacks_is_refused():
    with pytest.raises(ParameterError, match="east_0 cannot take west_1"):
        SwitchboxParams().configuration({"east_0": "west_1"})
