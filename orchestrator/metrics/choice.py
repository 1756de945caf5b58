"""The metrics that a spec asks for."""

from ..spec.settings import ScoringSettings
from .bleu import Bleu
from .chrf import Chrf
from .metric import Metric
from .ribes import Ribes


def chosen_metrics(scoring: ScoringSettings, language: str) -> list[Metric]:
    """For text in this language. The first is the main one."""
    tokenize, lowercase = scoring.tokeniser(language), scoring.lowercase
    return [
        Bleu(tokenize=tokenize, lowercase=lowercase),
        Chrf(lowercase=lowercase),
        Ribes(tokenize=tokenize, lowercase=lowercase),
    ]
