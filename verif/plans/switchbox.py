"""The switchbox."""

from bitflume.verif.coverage.plan import Cover, Plan, tests_in
from bitflume.verif.fabric.test_switchbox import MUTATED

PLANS = [
    Plan(
        "switchbox",
        MUTATED["switchbox"],
        tests_in(
            "verif/fabric/test_switchbox.py",
            test_each_word_follows_the_configuration_that_it_was_taken_under=(
                "No word is lost, repeated, misrouted or kept waiting, for any loads and commits"
            ),
            test_every_route_carries_words="Every route of the topology works",
            test_multicasts_a_word_a_cycle_across_a_commit="A word a cycle, even across a commit",
        ),
        [
            Cover("a multicast", "admit", "ready && (named & (named - 1)) != 0"),
            Cover("a multicast waits for one output", "admit", "!ready && !rst && (named & (named - 1)) != 0"),
            Cover(
                "a word is taken at a commit", "top", "commit && loaded && s_axis_west_0_tvalid && s_axis_west_0_tready"
            ),
            Cover("a commit with nothing loaded", "top", "commit && !loaded && !rst"),
            Cover("a good load follows a refused one", "top", "loaded && $past(refused)"),
        ],
    )
]
