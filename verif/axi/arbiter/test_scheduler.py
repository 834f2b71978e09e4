"""With `direct`, the scheduler's requests and grants are the ports' own valid signals."""

from dataclasses import replace

import hypothesis
from hypothesis import strategies as st

from bitflume.models.axi.hbm_arbiter import Scheduler
from bitflume.spec.arbiter import QUANTUM_BEATS, ArbiterParams
from bitflume.verif.kit import holds

READERS = ArbiterParams(masters=3, width=16, read_only=(0, 1, 2), id_bits=1, direct=True, counter_bits=0)
POLICIES = [READERS, replace(READERS, policy="weighted", weights=(1, 5, 2)), replace(READERS, policy="priority")]
lengths = st.lists(st.integers(0, 15) | st.integers(0, 255), min_size=4, max_size=20)


@holds("hbm_arbiter", POLICIES, lambda params: {"asked": st.tuples(lengths, lengths, lengths)}, examples=12)
async def test_every_grant_is_the_models_given_the_observed_requests(bench, asked):
    params, port = bench.params, bench.channels["m_axi_0_ar"]
    masters = [bench.channels[f"s_axi_{master}_ar"] for master in range(params.masters)]
    for channel, own in zip(masters, asked, strict=True):
        bench.send(channel.label, [{"id": 0, "addr": 0, "len": length, "size": 1, "burst": 1} for length in own])
    model = Scheduler(params.policy, [params.weight(master) for master in range(params.masters)])
    port.driven, due = True, []
    while len(port.beats) < sum(map(len, asked)):
        await bench.wait(1)
        if not (bench.dut.rst.value or port.bus.valid.value):
            requests = {k: int(each.bus.len.value) + 1 for k, each in enumerate(masters) if each.bus.valid.value}
            if (granted := model.decide(requests)) is not None:
                due.append((granted, requests[granted]))
    assert [(beat["id"] >> params.id_bits, beat["len"] + 1) for beat in port.beats] == due


@hypothesis.seed(0)
@hypothesis.settings(database=None, deadline=None)
@hypothesis.given(
    st.sampled_from(["round_robin", "weighted"]),
    st.lists(st.integers(1, 8), min_size=4, max_size=4),
    st.lists(st.dictionaries(st.integers(0, 3), st.integers(1, QUANTUM_BEATS)), min_size=1, max_size=20),
    st.integers(0, 3),
)
def test_round_robin_and_weighted_starve_nobody(policy, weights, rivals, waiter):
    """Whatever the others ask for, a master that keeps asking waits for one round at most."""
    model, passed = Scheduler(policy, weights), []
    for step in range(1000):
        requests = rivals[step % len(rivals)] | {waiter: QUANTUM_BEATS}
        if (granted := model.decide(requests)) is not None:
            passed = [] if granted == waiter else [*passed, requests[granted]]
        if policy == "round_robin":
            assert len(passed) < len(weights)
        assert sum(passed) <= QUANTUM_BEATS * sum(weight + 2 for weight in weights)
