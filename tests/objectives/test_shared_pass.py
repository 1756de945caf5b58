"""Every combination of objectives sees the same lines in a given budget."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.batches import POOL_STEPS, Sampler, Stream
from mtsweep.datasets.bunsetsu.spans import OTHER, Bunsetsu, spans_to_row
from mtsweep.objectives.mixture import Monotext, PretrainingBatches
from mtsweep.objectives.settings import NoiseSettings, japanese_objectives
from mtsweep.orchestrator.planning.plugin_files import plugin_source

LINES, LENGTH, EPOCH_STEPS = 480, 6, 48
PLUGIN = """
from mtsweep.objectives.plugins import objective, predict_all

@objective(bunsetsu=3)
def copy(sentence, noise):
    assert len(sentence.bunsetsu) >= 3
    return predict_all(sentence.tokens, sentence.tokens)
"""


def line_of(example):
    return example.target[0] - 100


@pytest.fixture
def mixture(vocabulary, ragged, tmp_path):
    """Line n is token 100 + n over and over, and has one of the given numbers of bunsetsu."""
    (tmp_path / "mine.py").write_text(PLUGIN)
    plugins = {"mine:copy": plugin_source("mine:copy", tmp_path)}

    def make(pretrain, counts):
        spans = [
            [
                Bunsetsu(start, start + LENGTH // count, start + LENGTH // count, -1, OTHER)
                for start in range(0, LENGTH, LENGTH // count)
            ]
            if count
            else []
            for count in (counts[line % len(counts)] for line in range(LINES))
        ]
        tokens = ragged([[100 + line] * LENGTH for line in range(LINES)])
        names = japanese_objectives(pretrain) + [name for name in plugins if name in pretrain]
        text = Monotext("ja", tokens, ragged([*map(spans_to_row, spans)]), np.arange(LINES), names)
        return PretrainingBatches([text], vocabulary, NoiseSettings(), LINES * LENGTH // EPOCH_STEPS, 1, plugins)

    return make


@pytest.mark.parametrize(
    ("pretrain", "counts"),
    [
        ("JASS", [2, 3]),
        ("JASS", [1, 2, 3]),
        ("MASS+JASS", [0, 1, 2, 3]),
        ("JASS+mine:copy", [1, 2, 3]),
    ],
)
def test_a_combination_has_the_batches_of_mass_and_sees_each_line_once_an_epoch(mixture, pretrain, counts):
    combined, mass = mixture(pretrain, counts), mixture("MASS", counts)
    batches = [combined(step) for step in range(EPOCH_STEPS)]
    lines = [list(map(line_of, batch)) for batch in batches]
    assert sorted(line for batch in lines for line in batch) == list(range(LINES))
    assert lines == [list(map(line_of, mass(step))) for step in range(EPOCH_STEPS)]

    by_tag = Counter(example.source[1] for batch in batches for example in batch)
    assert sorted(by_tag.values()) == sorted(seen["sentences"] for seen in combined.seen.values())
    predicted = sum(len(example.target) for batch in batches for example in batch)
    assert sum(seen["predicted_tokens"] for seen in combined.seen.values()) == predicted

    resumed, steps = mixture(pretrain, counts), Random(0).sample(range(EPOCH_STEPS), 10)
    assert [resumed(step) for step in steps] == [batches[step] for step in steps]


def test_lines_that_no_objective_can_use_are_made_up_for_by_the_next(mixture):
    bmass, mass = mixture("BMASS", [1, 2, 2, 3]), mixture("MASS", [1, 2, 2, 3])
    ours, theirs = ({line_of(example) for step in range(24) for example in each(step)} for each in (bmass, mass))
    assert len(ours) == len(theirs) == LINES // 2
    assert theirs - ours == {line for line in theirs if line % 4 == 0}
    assert bmass.seen["ja BMASS"]["left_out"] == LINES // 4


@given(st.lists(st.tuples(st.integers(1, 30), st.booleans()), max_size=40), st.integers(1, 200))
def test_a_stream_draws_its_usable_lines_equally_often_and_no_others(lines, batch_tokens):
    tokens, usable = map(np.array, zip((5, True), *lines, strict=True))
    sampler = Sampler([Stream(np.arange(len(tokens)), tokens, usable)], batch_tokens, [1])
    drawn = np.bincount([line for step in range(2 * POOL_STEPS) for _, line in sampler.batch(step)], None, len(tokens))
    assert not drawn[~usable].any()
    assert np.ptp(drawn[usable]) <= 1
