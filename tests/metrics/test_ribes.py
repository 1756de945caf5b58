import math
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtsweep.datasets.text import read_lines
from mtsweep.orchestrator.metrics.ribes import Ribes, sentence_ribes

words = st.lists(st.sampled_from("abcd"), min_size=2, max_size=10)


def starts(phrase, line):
    return [start for start in range(len(line)) if line[start : start + len(phrase)] == phrase]


def place(position, hypothesis, reference):
    """By the shortest phrase that ends or begins at the word, and is once in each line."""
    for context in range(len(hypothesis)):
        for start in (position - context, position):
            phrase = hypothesis[start : start + context + 1] if start >= 0 else []
            if len(phrase) > context and len(starts(phrase, hypothesis)) == len(starts(phrase, reference)) == 1:
                return starts(phrase, reference)[0] + position - start
    return None


@settings(max_examples=150)
@given(words, words)
def test_ribes_is_as_its_definition(hypothesis, reference):
    places = [found for word in range(len(hypothesis)) if (found := place(word, hypothesis, reference)) is not None]
    in_order = [first < second for first, second in combinations(places, 2)] or [False]
    brevity = min(1, math.exp(1 - len(reference) / len(hypothesis)))
    expected = sum(in_order) / len(in_order) * (len(places) / len(hypothesis)) ** 0.25 * brevity**0.1
    assert sentence_ribes(hypothesis, reference) == pytest.approx(expected)


def test_a_real_output_scores_as_by_ntts_script(shared_data):
    """0.741241 is from RIBES.py, with -c, on the same tokens."""
    hypotheses, references = (
        list(read_lines(shared_data / "wmt22-outputs" / f"generaltest2022.ja-en.{name}.en.gz"))
        for name in ("hyp.NT5", "ref.A")
    )
    assert Ribes().measure(hypotheses, [references]).score == pytest.approx(0.741241, abs=1e-6)
