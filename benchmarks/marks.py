"""How often marks and findings are wrong, and how often they find a real gain, in simulated sweeps."""

import argparse
from dataclasses import replace

from simulated_sweeps import Design, rates

SEEDS = {"default design": None, "two seeds": 2, "three seeds": 3}
CONDITIONS = {
    "deviation 0": Design(deviation=0),
    "deviation 0.5": Design(),
    "deviation 2": Design(deviation=2),
    "sizes differ threefold": Design(deviation=2, unlike="pools"),
    "cells differ threefold": Design(deviation=2, unlike="cells"),
    "pre-trainings vary": Design(pretraining_deviation=0.5),
    "a gain of 1.5": Design(gain=1.5),
}
DESIGNS = {
    f"{condition}, {name}": replace(design, seeds=seeds)
    for condition, design in CONDITIONS.items()
    for name, seeds in SEEDS.items()
} | {
    # Seeds on one pre-training earn no mark, so these designs have several.
    "pre-trainings vary, two seeds": Design(pretraining_deviation=0.5, seeds=1, pretraining_seeds=2),
    "pre-trainings vary, three seeds": Design(pretraining_deviation=0.5, seeds=1, pretraining_seeds=3),
    "pre-trainings vary, two seeds on each of two": Design(pretraining_deviation=0.5, seeds=2, pretraining_seeds=2),
    "pre-trainings vary twice as much as runs, default design": Design(pretraining_deviation=1),
    "pre-trainings do not vary, default design": Design(pretraining_deviation=0),
    "a gain of 1.5 and pre-trainings vary, default design": Design(pretraining_deviation=0.5, gain=1.5),
    "a gain of 1.5 where runs deviate by 0.5 in all, two seeds": Design(deviation=0.45, gain=1.5, seeds=2),
    "seeds pair, two seeds": Design(deviation=2, paired_share=0.8, seeds=2),
    "one model for both directions, default design": Design(deviation=2, multilingual=True),
    "two cells, default design": Design(methods=2, sizes=1, directions=1),
    "two cells, two seeds": Design(methods=2, sizes=1, directions=1, seeds=2),
    "two cells, three seeds": Design(methods=2, sizes=1, directions=1, seeds=3),
    "the bootstrap, one seed": Design(seeds=1, test="bootstrap"),
}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("words", nargs="*", help="run only the designs whose names hold one of these")
    options.add_argument("--tables", type=int, default=300, help="for each design")
    options.add_argument("--seed", type=int, default=1)
    arguments = options.parse_args()
    for name, design in DESIGNS.items():
        if not arguments.words or any(word in name for word in arguments.words):
            found = rates(design, arguments.tables, arguments.seed)
            shares = (
                f"{what} {values.mean():.1%} ± {100 * values.std() / len(values) ** 0.5:.1f}"
                for what, values in found.items()
            )
            print(f"{name}: {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    main()
