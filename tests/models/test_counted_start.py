from collections import defaultdict
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.vocabulary import END, START
from mtsweep.models import counted_start
from mtsweep.models.counted_start import ALIGNMENT_ROUNDS, Side, count_embeddings, translations
from mtsweep.objectives.translation import Bitext

WORDS, SOURCE, TARGET = 30, 400, 500
sentences = st.lists(st.integers(3, 9), max_size=5)


@pytest.fixture
def bitext(ragged):
    def make(pairs, lines=None, prefix=()):
        sources, targets = zip(*pairs, strict=True)
        return Bitext(ragged(sources), ragged(targets), np.array(lines or range(len(pairs))), list(prefix), START)

    return make


def coded(count, shift=0):
    """Word n of the source is word n + `shift` of the target, and the order is reversed."""
    random = Random(shift)
    rows = [random.sample(range(WORDS), random.randint(2, 6)) for _ in range(count)]
    return [([SOURCE + n for n in row], [TARGET + (n + shift) % WORDS for n in row[::-1]]) for row in rows]


def counted(model, *bitexts, seed=1):
    count_embeddings(model, bitexts, seed)
    return model.embedding.weight.detach()


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=6))
def test_the_alignment_is_model_1_written_out(pairs):
    probability = defaultdict(lambda: 1.0)
    for _ in range(ALIGNMENT_ROUNDS):
        counts = np.zeros((10, 10))
        for source, target in pairs:
            for written in (*target, END):
                for read in (*source, END):
                    counts[read, written] += probability[read, written] / sum(
                        probability[other, written] for other in (*source, END)
                    )
        probability = counts / (counts.sum(1, keepdims=True) + 1)
    expected = probability * np.sqrt(counts / (counts.sum(0) + 1))
    expected[:, END] = 0
    found = translations(*map(Side.of, zip(*pairs, strict=True)), 10)
    np.testing.assert_allclose(found.to_dense(), expected, atol=1e-6)


@pytest.mark.parametrize("links", [counted_start.MOST_LINKS, 3000])
def test_a_word_starts_nearest_to_its_translation(make_model, bitext, monkeypatch, links):
    monkeypatch.setattr(counted_start, "MOST_LINKS", links)
    table = counted(make_model(), bitext(coded(300)))
    nearest = (table[SOURCE : SOURCE + WORDS] @ table[TARGET : TARGET + WORDS].T).argmax(1)
    assert nearest.tolist() == list(range(WORDS))


def test_words_with_the_same_neighbours_start_near_but_apart(make_model, bitext):
    rows = [[TARGET + kind, TARGET + 10 + 2 * kind + word] for kind in range(8) for word in range(2)]
    table = counted(make_model(), bitext([([SOURCE], row) for row in rows * 5]))[TARGET + 10 : TARGET + 26]
    cosines = (table @ table.T).fill_diagonal_(-1)
    assert cosines.argmax(1).tolist() == [word ^ 1 for word in range(16)]
    assert cosines.max() < 0.95


def test_only_the_chosen_lines_and_the_seed_count(make_model, bitext, vocabulary):
    pairs, model = coded(50), make_model()
    tags, state = model.embedding.weight[vocabulary.pieces :].clone(), torch.get_rng_state()
    alone = counted(model, bitext(pairs))
    assert torch.get_rng_state().equal(state)
    assert alone[vocabulary.pieces :].equal(tags)
    among_others = bitext(coded(20, shift=1) + pairs, range(20, 70), prefix=vocabulary.tags.values())
    assert counted(make_model(), among_others).equal(alone)
    assert not counted(make_model(), bitext(pairs), seed=2).equal(alone)


def test_every_direction_is_counted(make_model, bitext):
    second = [([token + 50 for token in source], target) for source, target in coded(200, shift=3)]
    table = counted(make_model(), bitext(coded(300)), bitext(second))
    nearest = (table[SOURCE + 50 : SOURCE + 50 + WORDS] @ table[TARGET : TARGET + WORDS].T).argmax(1)
    assert nearest.tolist() == [(word + 3) % WORDS for word in range(WORDS)]


@pytest.mark.parametrize("pairs", [[([], [])], [([SOURCE], [])], [([SOURCE], [SOURCE])], coded(3)])
def test_every_piece_gets_a_direction_from_any_text(make_model, bitext, vocabulary, pairs):
    model = make_model(tied_embeddings=False)
    for table in (counted(model, bitext(pairs))[: vocabulary.pieces], model.output.detach()):
        torch.testing.assert_close(table.norm(dim=1), torch.ones(vocabulary.pieces))
