"""The mutation tool itself, on a block small enough to be quick."""

from bitflume.catalogue import find
from bitflume.spec.stream import StreamParams
from bitflume.verif.mutation import simulation
from bitflume.verif.mutation.equivalence import Prover
from bitflume.verif.mutation.influence import without_influence
from bitflume.verif.mutation.netlist import Netlist
from bitflume.verif.mutation.score import subjects
from bitflume.verif.mutation.trial import Trial
from bitflume.verif.stream import test_register_slice

TEST = f"{test_register_slice.__name__}:test_passes_every_beat_once_even_if_offered_during_reset"


def test_tests_kill_what_differs_and_no_proof_clears_it():
    params = StreamParams(width=8)
    netlist = Netlist(find("register_slice").export(params))
    mutants = netlist.sample(30, seed=1)
    assert netlist.sample(5, seed=1) == mutants[:5]
    # Place 31 chooses no mutant, so it stands for one that is equivalent.
    trial = Trial([TEST], params, netlist.design.ports, list(range(1, 32)))
    killed = simulation.kills(netlist.design, netlist.verilog(mutants), trial)
    assert len(killed) >= 24 and 31 not in killed
    prover = Prover(netlist, mutants, seconds=5)
    assert not any(prover.proves(mutants[place - 1]) for place in killed)
    assert {mutants[place - 1] for place in killed}.isdisjoint(without_influence(netlist, mutants))


def test_an_operator_may_differ_only_while_no_result_is_due():
    netlist = Netlist(find("fp_max").export())
    mutants = netlist.sample(200, seed=1)
    wrong = next(each for each in mutants if each.name.startswith("extreme $dff.Q") and " inv " in each.name)
    idle = next(each for each in mutants if each.name.startswith("extreme $mux.A") and "S=enable" in each.source)
    prover = Prover(netlist, [wrong, idle], seconds=5)
    assert prover.proves(idle) and not prover.proves(wrong)


def test_a_fault_has_no_influence_only_in_a_bit_that_nothing_reads():
    netlist = Netlist(find("fp_max").export())
    mutants = netlist.sample(200, seed=1)
    idle = [each.name for each in without_influence(netlist, mutants)]
    stored = [each.name for each in mutants if each.name.startswith("ram") and " inv " in each.name]
    assert any("u_unpack" in name for name in idle) and stored and set(stored).isdisjoint(idle)


def test_the_headline_blocks_take_part():
    assert {"dot", "spmv", "hbm_arbiter", "switchbox", "stencil", "fp_add"} <= set(subjects())
