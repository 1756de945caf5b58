"""A few seeded tables of each kind. The bounds leave room for so few; benchmarks/marks.py measures closely."""

from dataclasses import replace

import numpy as np
import pytest
from simulated_sweeps import Design, rates, sweep

NULL = {
    "default design": Design(deviation=2),
    "two seeds": Design(seeds=2),
    "three seeds": Design(deviation=2, seeds=3),
    "sizes differ": Design(deviation=2, unlike="pools"),
    "pre-trainings vary": Design(pretraining_deviation=0.5),
}


@pytest.mark.parametrize("name", NULL)
def test_about_one_cell_in_twenty_is_marked_when_nothing_is_better(name):
    found = rates(replace(NULL[name], lines=400, resamples=100), 60)
    assert 0.015 < found["marked"].mean() < 0.08
    assert found["any finding"].mean() < 0.15


def test_the_sentences_alone_are_fooled_by_the_runs():
    assert rates(Design(seeds=1, test="bootstrap"), 20)["marked"].mean() > 0.15


def test_two_seeds_find_a_gain_of_one_and_a_half():
    found = rates(Design(seeds=2, gain=1.5), 25)
    assert found["marked"].mean() > 0.8
    assert found["findings better"].mean() > 0.95


def test_the_simulated_gain_is_in_bleu():
    scores = [system.score for system in sweep(np.random.default_rng(1), Design(2, 12, seeds=1, deviation=0, gain=1.5))]
    assert np.mean(scores[24:]) - np.mean(scores[:24]) == pytest.approx(1.5, abs=0.2)
