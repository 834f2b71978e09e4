"""The timing model against published measurements, and each mechanism on its own."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from bitflume.platforms import load_card
from bitflume.sim.traffic import Master, measure
from bitflume.spec.errors import InputError

BENCH = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "memory_model.py"))
U280 = load_card("u280")
CHANNEL_RATE = 13.27


def stream(port, channel, offset=0, **options):
    return Master(channel * U280.channel_bytes + offset, 2**24, 1024, port, bursts=1000, **options)


def rates(*masters, card=U280):
    return [result.gb_per_s for result in measure(card, masters)]


def test_every_published_figure_is_reproduced():
    figures = BENCH["figures"]()
    assert len(figures) == 28
    assert [figure for figure in figures if abs(figure.error) > figure.tolerance] == []


def test_figures_follow_the_card_file():
    [usual] = rates(stream(0, 0))
    [slower] = rates(stream(0, 0), card=replace(U280, dram=replace(U280.dram, refresh_ns=1300)))
    assert slower / usual == pytest.approx((3900 - 1300) / (3900 - 260), rel=0.02)
    assert rates(stream(0, 0), card=load_card("u50"))[0] / usual == pytest.approx(316 / 460, rel=0.01)


@pytest.mark.parametrize("writes", [False, True])
@pytest.mark.parametrize("count", [2, 4])
def test_streams_in_step_on_the_same_banks_share_a_channel_evenly(count, writes):
    shares = rates(*(stream(port, 0, port << 24, writes=writes) for port in range(count)))
    assert shares == pytest.approx([CHANNEL_RATE / count] * count, rel=0.05)


@pytest.mark.parametrize("card", ["u280", "u55c"])
@pytest.mark.parametrize("streams", [4, 8])
def test_streams_that_take_turns_on_one_port_keep_its_rate(card, streams):
    taking_turns = replace(stream(0, 0, ids=streams), interleave=streams)
    assert rates(taking_turns, card=load_card(card))[0] > 0.95 * rates(stream(0, 0), card=load_card(card))[0]


def test_reads_and_writes_share_one_data_bus():
    shares = rates(stream(0, 0), stream(1, 0, 1 << 24, writes=True))
    assert shares == pytest.approx([CHANNEL_RATE / 2] * 2, rel=0.1)


def test_two_lateral_links_serve_four_ports():
    assert rates(stream(0, 4), stream(2, 5)) == pytest.approx([CHANNEL_RATE] * 2, rel=0.02)
    assert rates(*(stream(port, 4 + port) for port in range(4))) == pytest.approx([14.4 / 2] * 4, rel=0.03)
    assert rates(stream(0, 4), stream(4, 0)) == pytest.approx([CHANNEL_RATE] * 2, rel=0.02)


@pytest.mark.parametrize("writes", [False, True])
def test_a_stalled_master_blocks_those_that_share_its_link_or_channel(writes):
    others = [stream(port, channel, writes=writes) for port, channel in ((1, 5), (4, 4), (2, 6), (3, 3))]
    _, same_link, same_channel, other_link, local = rates(stream(0, 4, writes=writes, stalled=True), *others)
    assert same_link == same_channel == 0
    assert other_link > 6 and local > 13


def test_only_different_ids_overtake_each_other():
    scattered = Master(0, 4 * U280.channel_bytes, 0, burst_bytes=64)
    for writes in (False, True):
        assert measure(U280, [replace(scattered, writes=writes)])[0].reordered == 0
        assert measure(U280, [replace(scattered, writes=writes, ids=64)])[0].reordered > 100


@pytest.mark.parametrize("card", ["u280", "u55c"])
def test_many_ids_can_beat_rama_on_random_reads(card):
    assert BENCH["random_reads"](load_card(card), 64, 4, ids=64, gap_cycles=0) > 1.5 * 6.4


def test_a_port_has_at_most_64_reads_outstanding():
    far = replace(U280, dram=replace(U280.dram, controller_ns=10_000))
    assert rates(stream(0, 0, outstanding=1000), card=far)[0] == pytest.approx(64 * 512 / 10_000, rel=0.05)


def test_ddr_is_bound_by_its_ports_and_then_by_85_percent_of_its_peak():
    card = load_card("zu9eg")
    masters = [stream(port, 0, port << 24) for port in range(12)]
    assert rates(*masters[:3], card=card) == pytest.approx([16 * 0.15] * 3, rel=0.01)
    assert sum(rates(*masters, card=replace(card, ports=12))) == pytest.approx(0.85 * 19.2, rel=0.03)
    assert rates(replace(masters[0], stalled=True), masters[1], card=card)[1] > 2.3


@pytest.mark.parametrize("change", [{"burst_bytes": 96}, {"span": 0}, {"base": 2**33}, {"ids": 65}, {"bursts": -1}])
def test_an_impossible_master_is_refused(change):
    with pytest.raises(InputError):
        rates(replace(stream(0, 0), **change))
