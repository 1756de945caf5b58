"""Cleaning, subsampling and the choice of each batch."""

from collections import Counter
from itertools import compress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.batches import POOL_STEPS, Sampler, Stream
from mtsweep.datasets.cleaning import fingerprint, keep_mask, profile, seen_in
from mtsweep.datasets.subsampling import subsample


def test_pairs_are_dropped_whole_and_counted():
    rows = [("a", "b"), ("c", "d"), (" ", "e"), ("f", "x" * 21), ("Ｈello,  World", "g"), ("h", "hello world")]
    sides = [profile(side) for side in zip(*rows, strict=True)]
    keep, dropped = keep_mask(sides, [profile(["hello world!"]), profile([])], 20, range(1, 6), keep_overlap=False)
    assert keep.tolist() == [False, True, False, False, False, True]
    assert dropped == {"outside the slice": 1, "empty": 1, "too long": 1, "in dev or test": 1}


@given(*[st.lists(st.text("aA b.", max_size=3), max_size=12)] * 2, st.randoms())
def test_overlap_is_that_of_plain_sets(evaluation, training, random):
    keep = np.array([random.random() < 0.5 for _ in training], bool)
    as_read, as_kept = seen_in(profile(evaluation), profile(training), keep)
    for found, lines in ((as_read, training), (as_kept, compress(training, keep))):
        known = set(map(fingerprint, lines)) - {""}
        assert found.tolist() == [fingerprint(line) in known for line in evaluation]


def test_vowel_signs_tell_sentences_apart():
    assert len({fingerprint(word) for word in ("काम", "कम", "कमी")}) == 3


@given(st.lists(st.booleans(), min_size=1), st.integers(1, 20), st.integers(0, 20), st.integers(0, 99))
def test_samples_nest_and_hold_only_kept_lines(keep, size, more, seed):
    keep = np.array(keep)
    small, large = (subsample(keep, count, seed, "en-ja") for count in (size, size + more))
    assert small.sum() == min(size, keep.sum())
    assert (small <= large).all()
    assert (large <= keep).all()


def test_samples_differ_by_seed_and_corpus():
    keep = np.ones(1000, bool)
    samples = {subsample(keep, 50, seed, corpus).tobytes() for seed in (1, 2) for corpus in ("en-it", "en-nl")}
    assert len(samples) == 4


def stream(count, seed=0):
    return Stream(np.arange(count) * 2, np.random.default_rng(seed).integers(2, 30, count))


def test_batches_have_the_tokens_asked_for_and_an_epoch_has_every_line():
    text = stream(4000)
    sampler = Sampler([text], 500, [1])
    batches = [[line for _, line in sampler.batch(step)] for step in range(2 * int(text.tokens.sum()) // 500)]
    sizes = [text.tokens[np.array(batch) // 2].sum() for batch in batches]
    assert 400 < min(sizes) <= max(sizes) < 600
    seen = Counter(line for batch in batches for line in batch)
    assert set(seen) == set(text.lines)
    assert Counter(seen.values())[2] > 3600


def test_a_batch_depends_only_on_the_seed_and_the_step():
    def sampler(seed):
        return Sampler([stream(100), stream(50)], 200, [seed])

    in_order = sampler(1)
    batches = [in_order.batch(step) for step in range(60)]
    assert [sampler(1).batch(step) for step in (59, 3, 17)] == [batches[59], batches[3], batches[17]]
    assert sampler(2).batch(3) != batches[3]


@pytest.mark.parametrize(("temperature", "share"), [(1, 0.1), (2, 0.25), (1e6, 0.5)])
def test_temperature_sets_the_small_corpus_share(temperature, share):
    sampler = Sampler([stream(900), stream(100)], 300, [1], temperature)
    drawn = [index for step in range(400) for index, _ in sampler.batch(step)]
    assert np.mean(drawn) == pytest.approx(share, abs=0.005)


@given(st.lists(st.lists(st.integers(1, 500), min_size=1, max_size=12), min_size=1, max_size=4), st.integers(1, 600))
def test_no_batch_is_empty(lengths, batch_tokens):
    sampler = Sampler([Stream(np.arange(len(sizes)), np.array(sizes)) for sizes in lengths], batch_tokens, [0])
    assert all(sampler.batch(step) for step in range(3 * POOL_STEPS))
