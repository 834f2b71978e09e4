"""Breaks blocks' exported Verilog one bit at a time, and counts the faults that their tests notice.

./run python bench/mutants.py switchbox
"""

from argparse import ArgumentParser
from collections import Counter

from tabulate import tabulate

from bitflume.verif.mutation.score import Effort, Fate, score, subjects


def main() -> None:
    tests = subjects()
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("blocks", nargs="*", choices=tests, help="by default, all")
    parser.add_argument("--mutants", type=int, default=Effort.mutants, help="for each block")
    parser.add_argument("--seed", type=int, default=Effort.seed, help="of the sample")
    parser.add_argument("--proof-seconds", type=int, default=Effort.proof_seconds, help="0 tries no proofs")
    parser.add_argument("--again", action="store_true", help="try only the mutants that earlier runs left alive")
    parser.add_argument("--only", default="", metavar="TEXT", help="run only the tests with this in their names")
    parser.add_argument("--verbose", action="store_true", help="list every mutant, and not only the survivors")
    options = vars(parser.parse_args())
    blocks, verbose = options.pop("blocks") or list(tests), options.pop("verbose")
    rows = []
    for block in blocks:
        fates, shown = Counter[Fate](), None
        for verdict in score(block, tests[block], Effort(**options)):
            fates[verdict.fate] += 1
            if verbose or verdict.fate == Fate.SURVIVED:
                if shown != verdict.params:
                    print(block, shown := verdict.params)
                print(f'  {verdict.fate} "{verdict.mutant.name}" {verdict.mutant.source} {verdict.why}', flush=True)
        share = fates[Fate.KILLED] / (fates[Fate.KILLED] + fates[Fate.SURVIVED])
        rows.append([f"`{block}`", fates.total(), *(fates[fate] for fate in Fate), f"{share:.1%}"])
    print(tabulate(rows, ["Block", "Sampled", *(fate.title() for fate in Fate), "Score"], tablefmt="github"))


if __name__ == "__main__":
    main()
