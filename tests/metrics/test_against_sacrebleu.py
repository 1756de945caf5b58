import json
import subprocess
import sys
from random import Random
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.lib_ter import translation_edit_rate
from sacrebleu.tokenizers import tokenizer_spm

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import read_lines, write_lines
from mtsweep.orchestrator.metrics.bleu import Bleu
from mtsweep.orchestrator.metrics.chrf import Chrf
from mtsweep.orchestrator.metrics.edits import edits
from mtsweep.orchestrator.metrics.spbleu import spbleu
from mtsweep.orchestrator.metrics.ter import MAX_WORDS, Ter
from mtsweep.orchestrator.spec.settings import Tokeniser

_PARTS = [*"aAa  .,-1(猫が。Σİ\t\r\xa0\u3000\u2028", "&amp;", "&amp;lt;", "'s ", "<skipped>", "a b a b ", " the dog "]
awkward = st.lists(st.sampled_from(_PARTS), max_size=12).map("".join)
segments = st.lists(st.tuples(awkward, awkward.filter(str.strip), awkward, awkward), min_size=1, max_size=4)
quick = settings(max_examples=25)


def assert_equal(metric, scorer, segments, sets):
    hypotheses, *references = list(zip(*segments, strict=True))[: 1 + sets]
    found = metric.measure(hypotheses, references)
    references = [[line if line.strip() else None for line in lines] for lines in references]
    assert found.score == scorer.corpus_score(hypotheses, references).score
    assert found.statistics.tolist() == scorer._extract_corpus_statistics(hypotheses, references)
    assert metric.scale.score(found.statistics.sum(0)) == pytest.approx(found.score)
    return found.signature, str(scorer.get_signature())


@pytest.mark.parametrize("tokenize", get_args(Tokeniser))
@quick
@given(segments, st.integers(1, 3), st.booleans())
def test_bleu(tokenize, segments, sets, lowercase):
    metric, scorer = Bleu(tokenize=tokenize, lowercase=lowercase), BLEU(lowercase, tokenize=tokenize)
    ours, theirs = assert_equal(metric, scorer, segments, sets)
    assert ours == theirs


@pytest.mark.parametrize("word_order", [0, 2])
@given(segments, st.integers(1, 3), st.booleans())
def test_chrf(word_order, segments, sets, lowercase):
    metric = Chrf(with_words=bool(word_order), lowercase=lowercase)
    ours, theirs = assert_equal(metric, CHRF(word_order=word_order, lowercase=lowercase), segments, sets)
    assert ours == theirs


@pytest.mark.parametrize("unit", ["words", "asian"])
@given(segments, st.integers(1, 3))
def test_ter(unit, segments, sets):
    scorer = TER(normalized=unit == "asian", asian_support=unit == "asian")
    ours, theirs = assert_equal(Ter(unit=unit), scorer, segments, sets)
    assert ours == theirs


@quick
@given(segments, st.integers(1, 3), st.booleans())
def test_spbleu_is_sacrebleus_flores_tokeniser_with_another_model(pieces, segments, sets, lowercase):
    models = pieces.parent / "models"
    if not models.exists():
        models.symlink_to(pieces.parent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokenizer_spm, "SACREBLEU_DIR", str(pieces.parent))
        patch.setitem(tokenizer_spm.SPM_MODELS["flores200"], "url", pieces.name)
        scorer = BLEU(lowercase, tokenize="flores200")
    metric = spbleu(pieces, lowercase)
    ours, theirs = assert_equal(metric, scorer, segments, sets)
    assert ours == theirs.replace("flores200", metric.tokenize)


@pytest.mark.parametrize(
    ("written", "wanted", "kinds"),
    [(0, 3, 2), (14, 12, 4), (30, 30, 2), (45, 40, 25), (70, 8, 12), (8, 70, 12), (2, 130, 40), (62, 66, 150)],
)
def test_edits_keep_to_sacrebleus_beam_and_limits(written, wanted, kinds):
    random = Random(written)
    for _ in range(2):
        hypothesis, reference = ([str(random.randrange(kinds)) for _ in range(n)] for n in (written, wanted))
        assert edits(hypothesis, reference) == translation_edit_rate(hypothesis, reference)[0]


@pytest.mark.parametrize(("length", "distance"), [(10, 12), (11, 12), (2, 50), (2, 51)])
def test_a_phrase_is_shifted_only_so_long_and_so_far(length, distance):
    reference = list(map(str, range(length + distance)))
    hypothesis = reference[length:] + reference[:length]
    assert edits(hypothesis, reference) == translation_edit_rate(hypothesis, reference)[0]


def test_ter_counts_the_characters_of_a_script_without_spaces(choose):
    found = choose("th", metric="ter")[0].measure(["กขค"], [["กขคง"]])
    assert (found.score, "|tok:char|" in found.signature) == (25, True)


def test_ter_refuses_a_whole_document_on_one_line():
    with pytest.raises(InputError, match="line 2 has 5,001 words"):
        Ter().measure(["a", "a " * (MAX_WORDS + 1)], [["a", "a"]])


@pytest.mark.parametrize(
    ("pair", "options"), [("ja-en", []), ("en-ja", ["--ter-normalized", "--ter-asian-support"])], ids=["en", "ja"]
)
def test_real_outputs_score_as_by_the_sacrebleu_command(shared_data, choose, tmp_path, pair, options):
    """Another system's output stands for a second reference."""
    texts = {}
    for name in ("hyp.NT5", "ref.A", "hyp.Online-B"):
        lines = list(read_lines(shared_data / "wmt22-outputs" / f"generaltest2022.{pair}.{name}.{pair[3:]}.gz"))
        write_lines(tmp_path / name, texts.setdefault(name, lines[:20]))
    command = [sys.executable, "-m", "sacrebleu", "ref.A", "hyp.Online-B", "-i", "hyp.NT5", "-l", pair, "-w", "12"]
    command += ["-m", "bleu", "chrf", "ter", "--chrf-word-order", "2", *options]
    printed = json.loads(subprocess.check_output(command, cwd=tmp_path))
    hypotheses, *references = texts.values()
    bleu, _, *others = choose(pair[3:], also=["chrf++", "ter"])
    for metric, theirs in zip([bleu, *others], printed, strict=True):
        found = metric.measure(hypotheses, references)
        assert (found.score, found.signature) == (pytest.approx(theirs["score"], abs=1e-11), theirs["signature"])
        assert np.count_nonzero(found.statistics.any(1)) == 20
