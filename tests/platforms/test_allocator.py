from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume.platforms import Allocator, load_card
from bitflume.spec.errors import InputError

U280 = load_card("u280")
MIB, CHANNEL = 1 << 20, 256 << 20


def test_a_full_channel_spills_to_its_own_crossbar_first():
    allocator = Allocator(U280)
    assert [allocator.allocate(200 * MIB, 4).channels for _ in range(5)] == [range(n, n + 1) for n in (4, 5, 6, 7, 3)]
    assert allocator.allocate(MIB, 4).address == 4 * CHANNEL + 200 * MIB


@pytest.mark.parametrize(("channel", "channels"), [(0, range(3)), (7, range(5, 8)), (31, range(29, 32))])
def test_a_large_buffer_spans_neighbours(channel, channels):
    assert Allocator(U280).allocate(600 * MIB, channel).channels == channels


def test_freed_space_is_joined_and_used_again():
    allocator = Allocator(U280)
    first, second, _ = (allocator.allocate(5000) for _ in range(3))
    allocator.free(first.address), allocator.free(second.address)
    assert allocator.allocate(16384).address == 0
    with pytest.raises(InputError, match="no buffer starts at 0x2000"):
        allocator.free(second.address)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3 << 30), st.integers(0, 31), st.booleans()), max_size=40))
def test_buffers_never_overlap_and_only_what_has_no_room_is_refused(requests):
    allocator, live = Allocator(U280), []
    for nbytes, channel, free_oldest in requests:
        if free_oldest and live:
            allocator.free(live.pop(0).address)
        spans = sorted((place.address, place.address + max(1, place.nbytes)) for place in live)
        gaps = [(end, start) for (_, end), (start, _) in pairwise([(0, 0), *spans, (U280.capacity_bytes, 0)])]
        try:
            live.append(place := allocator.allocate(nbytes, channel))
        except InputError:
            assert all(high - low < nbytes + 4096 for low, high in gaps)
        else:
            assert place.address % 4096 == 0
            assert any(low <= place.address and place.address + max(1, nbytes) <= high for low, high in gaps)


def test_a_problem_too_large_is_refused_with_its_sizes():
    allocator = Allocator(U280)
    allocator.check_fits({"matrix": 7 << 30, "x": (512 * MIB, 30), "y": 512 * MIB})
    assert allocator.free_bytes == 8 << 30
    with pytest.raises(InputError) as refusal:
        allocator.check_fits({"x": 512 * MIB, "matrix": (9 << 30, 3)})
    assert str(refusal.value) == (
        "the problem is too large for u280: it needs 9.5 GiB (matrix 9 GiB, x 512 MiB), and 8 GiB of 8 GiB are free"
    )


def test_a_problem_that_fits_only_in_sum_is_refused():
    allocator = Allocator(U280)
    allocator.allocate(1, 16)
    with pytest.raises(InputError, match=r"matrix: a buffer of 5 GiB does not fit .* largest free run is 4 GiB"):
        allocator.check_fits({"matrix": 5 << 30})


@pytest.mark.parametrize(("nbytes", "channel"), [(-1, 0), (1, 32), (1, -1)])
def test_a_bad_request_is_refused(nbytes, channel):
    with pytest.raises(InputError):
        Allocator(U280).allocate(nbytes, channel)
