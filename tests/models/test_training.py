from dataclasses import replace

import numpy as np
import pytest
import sacrebleu

from mtsweep.models.model_folder import save_model
from mtsweep.models.packing import Batch
from mtsweep.models.regimen import regimen
from mtsweep.models.schedule import Schedule
from mtsweep.models.settings import TrainingSettings
from mtsweep.models.training import Diverged, train, validate
from mtsweep.models.translator import Translator
from mtsweep.objectives.tags import choose_tagging, taggings, typology_vectors
from mtsweep.objectives.translation import Bitext, TranslationBatches, tag_ids


def plan(recipe="fast", **settings):
    return regimen(TrainingSettings(recipe=recipe, **settings), recipe, 32, 10_000)


@pytest.fixture
def fit(toy_text, vocabulary, ragged):
    """Trains English to `targets` on the first `lines`, and validates on lines 500 to 549."""

    def run(model, regimen, scheme="none", targets=("it",), lines=500, seed=1):
        tags, source = taggings(scheme, ["en"], targets), ragged(vocabulary.encode(toy_text["en"]))
        bitexts = [
            Bitext(
                source,
                ragged(vocabulary.encode(toy_text[target])),
                np.arange(lines),
                *tag_ids(choose_tagging(tags, "en", target), vocabulary),
            )
            for target in targets
        ]
        dev = [text.example(line) for text in bitexts for line in range(500, 550)]
        outcome = train(
            model, TranslationBatches(bitexts, regimen.batch_tokens, seed, 1), dev, regimen, seed, lambda *_: None
        )
        return outcome, tags, dev

    return run


@pytest.mark.parametrize(
    ("recipe", "norm", "scheme", "settings"),
    [
        ("fast", "pre", "Typ-insert", {"max_steps": 250}),
        ("fast", "post", "TsimNoTarget", {"max_steps": 250}),
        ("fast", "pre", "T-DEC", {"max_steps": 250}),
        ("paper", "post", "Target", {"max_steps": 600, "learning_rate": 0.01}),
    ],
)
def test_a_model_learns_to_write_the_language_asked_for(
    make_model, fit, toy_text, tmp_path, recipe, norm, scheme, settings
):
    targets = ["it", "ja", "nl"]
    model = make_model(recipe, typology_vectors(scheme, targets), norm=norm)
    _, tags, _ = fit(model, plan(recipe, batch_tokens=250, dropout=0, **settings), scheme, targets)
    save_model(tmp_path, model, tags)
    for target in targets:
        outputs = Translator(tmp_path).translate(toy_text["en"][550:], target)
        tokenize = "ja-mecab" if target == "ja" else "13a"
        assert sacrebleu.corpus_bleu(outputs, [toy_text[target][550:]], tokenize=tokenize).score > 85


def test_the_same_seed_gives_the_same_bytes(make_model, fit, tmp_path):
    def weights(seed):
        model = make_model()
        fit(model, plan(max_steps=10, dropout=0.2), seed=seed)
        save_model(tmp_path, model, {})
        return (tmp_path / "weights.npz").read_bytes()

    assert weights(1) == weights(1) != weights(2)


def test_overfitting_stops_early_with_the_best_checkpoint(make_model, fit):
    model = make_model("paper")
    settings = plan("paper", max_steps=2000, warmup_steps=10, learning_rate=0.02, validate_every=10, patience=3)
    outcome, _, dev = fit(model, settings, lines=4)
    best = min(outcome.curve, key=lambda point: point["dev_loss"])
    assert outcome.steps == outcome.best_step + 30 == best["step"] + 30
    assert validate(model, [Batch.of(dev, model.device)])["dev_loss"] == pytest.approx(best["dev_loss"], rel=1e-4)


def test_divergence_is_an_error(make_model, fit):
    with pytest.raises(Diverged):
        fit(make_model(), plan(max_steps=20, learning_rate=1e30))


def rates_until_the_end(schedule, quality):
    rates = []
    while len(rates) < schedule.last_step:
        step = len(rates) + 1
        rates.append(schedule.rate(step))
        if schedule.validates(step):
            schedule.observe(step, quality(step))
    return np.array(rates)


def test_the_fast_schedule_warms_up_holds_and_decays():
    rates = rates_until_the_end(Schedule(plan(max_steps=1000)), lambda step: step)
    assert rates[[24, 49, 299, 649, 999]] == pytest.approx([0.5, 1, 1, 0.5, 0], abs=0.002)


def test_running_out_of_patience_still_anneals():
    schedule = Schedule(plan(max_steps=10_000, validate_every=100, patience=2))
    rates = rates_until_the_end(schedule, lambda step: -step)
    assert len(rates) == 875  # 500 of warm-up, two validations, and a quarter more
    assert (np.diff(rates[700:]) < 0).all()
    assert rates[-1] < 0.01
    assert [step for step in (100, 700, 800, 875) if schedule.may_keep(step)] == [875]


def test_the_paper_schedule_is_vaswanis():
    settings = regimen(TrainingSettings(max_steps=100_000), "paper", 512, 10**8)
    for step in (1, 4000, 90_000):
        expected = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
        assert settings.learning_rate * Schedule(settings).rate(step) == pytest.approx(expected)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_defaults_follow_the_data_and_outlast_warm_up(recipe):
    small, large = (regimen(TrainingSettings(), recipe, 128, tokens) for tokens in (30_000, 30_000_000))
    assert small.max_steps < large.max_steps
    assert small.batch_tokens < large.batch_tokens
    assert small.dropout >= large.dropout
    for settings in (small, large):
        assert len(rates_until_the_end(Schedule(replace(settings, patience=1)), lambda _: 0)) > settings.warmup_steps
