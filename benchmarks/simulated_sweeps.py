"""Simulated sweeps, for marks.py and tests/statistics/.

A run matches each n-gram of a sentence with a probability that depends on the sentence, the method's luck with that
sentence, the pre-training, the seed, the run, and the run's luck with that sentence. Scores are about 20 BLEU.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np

from mtsweep.orchestrator.metrics.bleu import BLEU
from mtsweep.orchestrator.statistics.comparisons import judge
from mtsweep.orchestrator.statistics.findings import find
from mtsweep.orchestrator.statistics.questions import Question, ask
from mtsweep.orchestrator.statistics.repeats import Repeats, Training, choose_repeats
from mtsweep.orchestrator.statistics.significance import Run
from mtsweep.orchestrator.statistics.systems import System

type Cell = tuple[int, int, int]
"""Its method, size and direction."""
BLEU_A_LOG_ODDS = 14.4
ORDERS = np.array([0, -1.1, -1.9, -2.5])


@dataclass(frozen=True)
class Design:
    """Deviations and the gain are in BLEU. The deviation comes on top of a run's luck with the sentences, 0.22."""

    methods: int = 4
    """The first is the baseline."""
    sizes: int = 3
    directions: int = 2
    seeds: int | None = None
    """None is the default design: one run a cell, and the repeats that `choose_repeats` asks for."""
    deviation: float = 0.5
    unlike: str = ""
    """`pools` or `cells`: their deviations differ threefold."""
    paired_share: float = 0
    """Of the runs' variance, which those with the same seed have in common."""
    pretraining_deviation: float | None = None
    """None if the methods are not pre-trainings."""
    pretraining_seeds: int = 1
    multilingual: bool = False
    """One model serves all directions, and is as lucky in each."""
    gain: float = 0
    lines: int = 1000
    resamples: int = 200
    test: str = "runs"


def statistics(random: np.random.Generator, lengths: np.ndarray, odds: np.ndarray) -> np.ndarray:
    totals = lengths[:, None] - np.arange(4)
    chances = 1 / (1 + np.exp(-odds - random.normal(0, 0.3, len(odds)))[:, None] * np.exp(-ORDERS))
    # A binomial's mean and variance, which is quicker than drawing one.
    matches = totals * chances + np.sqrt(totals * chances * (1 - chances)) * random.normal(size=totals.shape)
    return np.column_stack([lengths, lengths, matches, totals])


def _training(design: Design, method: int, size: int, direction: int) -> str:
    return f"{method} {size}" if design.multilingual else f"{method} {size} {direction}"


def _repeats(design: Design, cells: list[Cell]) -> Repeats:
    """A size costs three times the one before, and a pre-training as much as five of the largest."""
    pools, trainings = defaultdict(list), {}
    for cell in cells:
        pools[_training(design, *cell)].append(cell[1:])
    for method, size, direction in cells:
        name = _training(design, method, size, direction)
        start = None if design.pretraining_deviation is None else str(method)
        trainings[name] = Training(name, pools[name], 3**size, start, 5 * 3 ** (design.sizes - 1))
    return choose_repeats(list(trainings.values()), design.pretraining_deviation is not None)


def sweep(random: np.random.Generator, design: Design) -> list[System]:
    """Its systems, method by method. The directions have the same sentences."""
    cells = list(product(range(design.methods), range(design.sizes), range(design.directions)))
    lengths, ease = random.integers(5, 40, design.lines), random.normal(0, 0.7, design.lines)
    luck, with_sentences = defaultdict(random.normal), defaultdict(lambda: random.normal(0, 0.1, design.lines))
    repeats = None if design.seeds else _repeats(design, cells)

    def run(cell: Cell, seed: int, pretraining_seed: int) -> Run:
        method, size, direction = cell
        deviation = design.deviation
        if design.unlike == "pools":
            deviation *= 3 ** (0.5 - size / (design.sizes - 1))
        if design.unlike == "cells":
            deviation *= 3 ** np.sign(luck["unlike", cell]).clip(0) / 3**0.5
        model, start = (_training(design, *cell), seed, pretraining_seed), None
        shift = design.gain if method else 0
        shift += deviation * (design.paired_share**0.5 * luck[seed] + (1 - design.paired_share) ** 0.5 * luck[model])
        if design.pretraining_deviation is not None:
            start = method, pretraining_seed
            shift += design.pretraining_deviation * (0.8 * luck[start] + 0.6 * luck[start, size, direction])
        odds = ease + with_sentences[method] + with_sentences[cell] + shift / BLEU_A_LOG_ODDS
        counts = statistics(random, lengths, odds)
        return Run(counts.copy, BLEU, design.resamples, seed=seed, model=model, pretraining=start)

    def system(index: int, cell: Cell) -> System:
        seeds = product(range(design.seeds or 1), range(design.pretraining_seeds))
        runs, further, name = [run(cell, *both) for both in seeds], [], _training(design, *cell)
        if repeats:
            further = [run(cell, 1 + count, 0) for count in range(repeats.trainings.get(name, 0))]
            if name in repeats.pretrainings.get(str(cell[0]), []):
                further.append(run(cell, 1 + len(further), 1))
        baseline = index % (design.sizes * design.directions) if cell[0] else None
        return System(cell, cell, runs, baselines=[baseline], pool=cell[1:], repeats=further)

    return [system(index, cell) for index, cell in enumerate(cells)]


def questions(systems: list[System]) -> list[Question]:
    """Each method against the first."""
    places = [dict(zip(("method", "size", "direction"), system.name, strict=True)) for system in systems]
    return ask(places, [{"method": 0}])


def rates(design: Design, tables: int, seed: int = 1) -> dict[str, np.ndarray]:
    """For each table: the shares of its cells and findings that are called better, and the like."""
    random, found = np.random.default_rng(seed), defaultdict(list)
    for _ in range(tables):
        systems = sweep(random, design)
        verdicts = zip(systems, judge(systems, design.test, 0.05), strict=True)
        tests = [(system.name[1], test) for system, verdict in verdicts if (test := verdict.comparisons[0])]
        findings = find(systems, questions(systems), design.test, 0.05)
        found["marked"].append(np.mean([test.significant for _, test in tests]))
        found["marked at the smallest size"].append(np.mean([test.significant for size, test in tests if not size]))
        # p is one-sided on the side that was found, so both sides count, each for a half.
        found["small p"].append(np.mean([test.p_value < 0.0025 and not test.unmeasured for _, test in tests]) / 2)
        found["any by Holm"].append(any(test.significant and test.p_holm < 0.05 for _, test in tests))
        found["any finding"].append(any(finding.verdict != "undecided" for finding in findings))
        found["findings better"].append(np.mean([finding.verdict == "better" for finding in findings]))
    return {name: np.array(values, float) for name, values in found.items()}
