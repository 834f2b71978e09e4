"""The signal-processing blocks."""

from bitflume.spec.dsp import AddressParams, CorrelatorParams
from bitflume.verif.coverage.plan import Cover, Plan, tests_in
from bitflume.verif.dsp import test_correlator, test_fft, test_mac, test_satellites

_FULL = Cover("its buffer is full", "landing", "!room && !rst")

PLANS = [
    Plan(
        "fft",
        test_fft.SMALL,
        tests_in(
            "verif/dsp/test_fft.py",
            test_equals_the_model="Spectra and faults equal the model's, for any length, direction and vector",
            test_takes_a_beat_a_cycle_across_frames_and_vectors="Its latency; a beat a cycle at every length",
            test_waits_for_a_reader_that_comes_late="A reset, a full ring and corner values lose nothing",
        ),
        [
            Cover("the ring is full", "intake", "s_axis_tvalid && free == 0"),
            Cover("a new setup waits for the pipeline", "intake", "setup_tvalid && !current && $past(reserve)"),
            Cover("a short frame is filled with zeros", "intake", "padding"),
            Cover("a length is not supported", "intake", "take && !supported"),
            Cover("an inverse", "intake", "reserve && shape_inverse"),
            Cover("a commutator drains while it fills", "commutator", "draining && early_valid"),
        ],
    ),
    Plan(
        "mac",
        test_mac.CONFIGS,
        tests_in(
            "verif/dsp/test_mac.py",
            test_equals_the_model="Sums equal the model's, at any shift",
            test_rounds_ties_and_their_neighbours_at_full_rate="Ties round as chosen; its latency; a pair a cycle",
            test_waits_for_a_reader_that_comes_late="A full buffer loses nothing, and a reset empties it",
            test_an_overflow_on_the_way_is_not_forgotten="An overflow in mid-sum saturates the result",
        ),
        [
            _FULL,
            Cover("the accumulator overflows upward", "top", "overflowed && !negative"),
            Cover("the accumulator overflows downward", "top", "overflowed && negative"),
            Cover("only one input ends a sum", "top", "take && s_axis_a_tlast != s_axis_b_tlast"),
            Cover("a result is rounded up", "round", "enables_1 && rounds_up"),
        ],
    ),
    Plan(
        "correlator",
        [test_correlator.SMALL, CorrelatorParams()],
        tests_in(
            "verif/dsp/test_correlator.py",
            test_equals_the_model="Sums and faults equal the model's, as the codes change",
            test_takes_new_codes_first_and_waits_for_a_late_reader="Codes go ahead of samples; a full buffer holds",
            test_takes_a_chip_a_cycle_for_every_code_and_never_overflows="Its latency and rate; the largest sums fit",
        ),
        [
            _FULL,
            Cover("codes are too long", "top", "load && !store"),
            Cover("a symbol is cut short", "top", "ends && chip != last_chip"),
            Cover("codes go ahead of waiting samples", "top", "load && loaded && s_axis_tvalid"),
            Cover("codes of one chip", "top", "take && last_chip == 0"),
        ],
    ),
    Plan(
        "address_generator",
        [AddressParams()],
        tests_in(
            "verif/dsp/test_address_generator.py",
            test_equals_the_model="Addresses equal the model's",
            test_gives_an_address_a_cycle="An address a cycle, after a reset in the longest sweep",
        ),
        [
            Cover("a command with no rows", "top", "s_axis_tvalid && s_axis_tready && s_axis_trows == 0"),
            Cover("a command with no count", "top", "s_axis_tvalid && s_axis_tready && s_axis_tcount == 0"),
            Cover("one command follows another at once", "top", "s_axis_tvalid && s_axis_tready && busy"),
            Cover("an address wraps round", "top", "busy && !m_axis_tlast && m_axis_tdata + stride < m_axis_tdata"),
        ],
    ),
    Plan(
        "satellites",
        test_satellites.SMALL,
        tests_in(
            "verif/dsp/test_satellites.py",
            test_equals_the_model="Each way of joining the units gives the model's words",
            test_long_jobs_through_every_unit="So do long jobs at any address; a reset keeps the memories",
            test_reports_words_that_nothing_takes_and_runs_the_next_job="A stuck job is reported; the next is right",
        ),
        [
            Cover("a job is stuck", "host", "closing && stuck"),
            Cover("a job gives no word", "host", "closing && !holding"),
            Cover("a memory is given more than it holds", "memory_satellite", "filled && s_axis_fill_tvalid"),
            Cover(
                "an address waits for its memory to fill",
                "memory_satellite",
                "fills && !filled && s_axis_address_tvalid",
            ),
            Cover("the correlator gives its last code", "correlator_satellite", "m_axis_tvalid && &code"),
        ],
    ),
]
