import pytest
from sentencepiece import SentencePieceTrainer

from mtsweep.orchestrator.metrics.choice import chosen_metrics
from mtsweep.orchestrator.planning.plugin_files import plugin_source
from mtsweep.orchestrator.spec.file import check
from mtsweep.orchestrator.spec.settings import ScoringSettings


@pytest.fixture
def choose(tmp_path):
    """The metrics of a spec in `tmp_path` with this `scoring`."""

    def choose(language="en", **scoring):
        return chosen_metrics(check(ScoringSettings, scoring), language, tmp_path, plugin_source)

    return choose


@pytest.fixture(scope="session")
def pieces(toy_text, tmp_path_factory):
    """A SentencePiece model's file."""
    prefix = tmp_path_factory.mktemp("pieces") / "toy"
    SentencePieceTrainer.Train(
        sentence_iterator=iter(toy_text["en"] + toy_text["ja"]),
        model_prefix=str(prefix),
        vocab_size=300,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
    )
    return prefix.with_suffix(".model")
