import math
from collections import Counter
from itertools import product
from random import Random
from types import SimpleNamespace

import pytest
import torch

from mtsweep.datasets.vocabulary import END, START
from mtsweep.models import search_weights
from mtsweep.models.packing import Batch
from mtsweep.models.sampling import draw, sample
from mtsweep.models.search import beam_search, best_moves, search
from mtsweep.models.search_weights import SearchWeights
from mtsweep.models.settings import DecodingSettings
from mtsweep.objectives.example import predict_all
from mtsweep.objectives.tags import MASK

WORDS = [3, 5, 8]


class Toy(SimpleNamespace):
    def __len__(self):
        return self.pieces + 1


@pytest.fixture(params=["whole", "narrow"])
def toy(request, make_model, monkeypatch):
    """Writes only `WORDS`: the other pieces are forbidden, or are not in its output layer."""
    narrow = request.param == "narrow"
    monkeypatch.setattr(search_weights, "NEVER_WRITTEN", [0, START] if narrow else [0, START, 4, 6, 7])
    vocabulary, writes = Toy(pieces=9, tags={MASK: 9}), [END, *WORDS] if narrow else None
    return make_model(shaken=True, tied_embeddings=False, vocabulary=vocabulary, writes=writes).eval()


@torch.no_grad()
def log_probabilities(model, source, output):
    """[positions, pieces]"""
    logits = model(Batch.of([predict_all(source, output)], model.device)) @ model.output_weight().T
    return torch.full((len(logits), 9), -torch.inf).index_copy(1, model.written, logits.log_softmax(1))


def sources(count, seed=0):
    random = Random(seed)
    return [random.choices(WORDS, k=random.randint(1, 9)) for _ in range(count)]


@pytest.mark.parametrize("penalty", [0, 1, 1.5])
def test_a_wide_beam_finds_what_exhaustive_search_finds(toy, penalty):
    def score(source, output):
        chosen = log_probabilities(toy, source, output)[range(len(output) + 1), [*output, END]]
        return chosen.sum() / (len(output) + 1) ** penalty

    outputs = [list(tokens) for length in range(1, 4) for tokens in product(WORDS, repeat=length)]
    best = [max(outputs, key=lambda output: score(source, output)) for source in sources(6)]
    assert beam_search(toy, [[*source, END] for source in sources(6)], [3] * 6, START, 100, penalty) == best


def test_a_beam_of_one_is_greedy(toy):
    def greedy(source):
        output = []
        while len(output) < 7:
            token = max([END, *WORDS] if output else WORDS, key=log_probabilities(toy, source, output)[-1].__getitem__)
            if token == END:
                break
            output.append(token)
        return output

    found = beam_search(toy, [[*source, END] for source in sources(20)], [7] * 20, START, 1, 1)
    assert found == [greedy(source) for source in sources(20)]


@pytest.mark.parametrize("beam", [1, 5])
def test_a_model_that_would_rather_say_nothing_says_something(toy, beam):
    toy.decoder_norm.weight.data[:] = 0
    toy.decoder_norm.register_forward_hook(lambda module, inputs, states: states + 1)
    toy.output.data[END] = 1
    assert log_probabilities(toy, [3], [])[0, END].exp() > 0.99
    assert [len(output) for output in beam_search(toy, [[3, END], [5, 8, END]], [9, 9], START, beam, 1)] == [1, 1]
    (drawn,) = sample(SearchWeights(toy), [[3, END]], [9], START, beam, DecodingSettings())
    assert [len(output) for output, _ in drawn] == [1] * beam


def test_the_batch_does_not_change_a_translation(toy):
    batch = [[*source, END] for source in sources(30)]
    limits = [len(source) + 2 for source in batch]
    alone = [beam_search(toy, [source], [limit], START, 3, 1)[0] for source, limit in zip(batch, limits, strict=True)]
    assert beam_search(toy, batch, limits, START, 3, 1) == alone
    assert len(set(map(tuple, alone))) > 3


def plain_search(model, source, limit, beam, penalty):
    """Every ended hypothesis and its score, best first, by the forward pass of training."""
    live, ended = [(0.0, [])], []
    for length in range(1, limit + 2):
        moves = []
        for score, output in live:
            following = log_probabilities(model, source, output)[-1].tolist()
            moves += [(score + following[piece], [*output, piece]) for piece in ([END, *WORDS] if output else WORDS)]
        moves.sort(reverse=True)
        considered = moves if length > limit else moves[:beam]
        ended += [(output[:-1], score / length**penalty) for score, output in considered if output[-1] == END]
        live = [move for move in moves if move[1][-1] != END][:beam]
        if len(ended) >= beam and max(score for _, score in ended) >= live[0][0] / length**penalty:
            break
    return sorted(ended, key=lambda scored: -scored[1])


@pytest.mark.parametrize(("toy", "beam"), [("whole", 2), ("narrow", 4)], indirect=["toy"])
def test_one_search_gives_each_penaltys_list_of_a_plain_search(toy, beam):
    toy.decoder_norm.register_forward_hook(lambda module, inputs, states: states.index_fill(1, torch.tensor(0), 1))
    toy.output.data[END, 0] += 2  # so that outputs end before their limits
    penalties, batch, limits = [0, 1, 2.5], sources(4, seed=1), [11, 3, 9, 6]
    found = search(SearchWeights(toy), [[*source, END] for source in batch], limits, START, beam, penalties)
    for trellis, source, limit in zip(found, batch, limits, strict=True):
        for penalty in penalties:
            outputs, scores = zip(*trellis.ranked(penalty), strict=True)
            wanted, wanted_scores = zip(*plain_search(toy, source, limit, beam, penalty), strict=True)
            assert outputs == wanted
            assert scores == pytest.approx(wanted_scores, abs=1e-4)
    assert any(len(set(trellis.steps.values())) > 1 for trellis in found)


@pytest.mark.parametrize(("end", "live", "beam"), [(16, 1, 5), (48, 5, 5), (1600, 1, 1), (1600, 5, 5), (160, 3, 100)])
def test_the_best_moves_are_those_of_topk(end, live, beam):
    torch.manual_seed(0)
    logits, scores = torch.randn(8 * live, end + 3), torch.randn(8, live)
    logits[0, : end : end // 16] += 10  # all in one block
    logits[1, -1] = 200  # a piece that is never written has all the probability
    after = scores[:, :, None] + (logits * math.log(2)).log_softmax(1).view(8, live, -1)
    wanted = after[:, :, :end].flatten(1).topk(beam)
    endings, top, parents, columns = best_moves(logits, end, scores, beam)
    torch.testing.assert_close((endings, top), (after[:, :, end], wanted.values))
    assert (parents * end + columns).equal(wanted.indices)


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({}, [0.1, 0.4, 0.05, 0.25]),
        ({"top_k": 2}, [0, 0.4, 0, 0.25]),
        ({"top_k": 9, "epsilon": 0.06}, [0.1, 0.4, 0, 0.25]),
        ({"epsilon": 0.9}, [0, 1, 0, 0]),
        ({"epsilon": 0.06, "temperature": 0.5}, [0.1**2, 0.4**2, 0, 0.25**2]),
        ({"temperature": 1e-6}, [0, 1, 0, 0]),
    ],
)
def test_pieces_are_drawn_by_their_truncated_probabilities(settings, wanted):
    logits, uniform = torch.tensor([0.1, 0.4, 0.05, 0.25]).log2() + 7, torch.linspace(1e-7, 1, 1000)[:, None]
    drawn = draw(logits.repeat(1000, 1), torch.tensor([[7.0]]), uniform, DecodingSettings(**{"epsilon": 0} | settings))
    shares = (drawn[:, 0].bincount(minlength=4) / 1000).tolist()
    assert shares == pytest.approx([chance / sum(wanted) for chance in wanted], abs=0.002)
    assert [share > 0 for share in shares] == [chance > 0 for chance in wanted]


def test_samples_follow_the_model_and_carry_its_log_probability(toy):
    def chance(output):
        """The end token is barred at first and forced at the limit of two."""
        first, second = log_probabilities(toy, [5], output).exp()[:2]
        return float(first[output[0]] / first[WORDS].sum() * second[[*output, END][1]] / second[[END, *WORDS]].sum())

    (drawn,) = sample(SearchWeights(toy), [[5, END]], [2], START, 4000, DecodingSettings(epsilon=0))
    counts = Counter(tuple(output) for output, _ in drawn)
    outputs = [output for length in (1, 2) for output in product(WORDS, repeat=length)]
    assert set(counts) <= set(outputs)
    assert [counts[output] / 4000 for output in outputs] == pytest.approx([chance([*o]) for o in outputs], abs=0.025)
    for output, score in drawn[:20]:
        steps = log_probabilities(toy, [5], output)[range(len(output) + 1), [*output, END]]
        assert score == pytest.approx(float(steps.sum()), abs=1e-4)
