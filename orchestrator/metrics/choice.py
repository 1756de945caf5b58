"""The metrics that a spec asks for."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ...datasets.errors import InputError
from ..spec.axes import is_plugin
from ..spec.settings import ScoringSettings, as_list
from .bleu import Bleu
from .chrf import CHRF, CHRF_PLUS_PLUS, Chrf
from .command import command_metric
from .embedding import LABSE, embedding_similarity
from .metric import Metric
from .plugins import plugin_metric
from .ribes import Ribes
from .spbleu import spbleu
from .ter import UNITS, Ter
from .users_files import DigestOf, digest_of_file
from .utility import Pairwise

ALWAYS = ("bleu", "chrf")
_RESERVED = (CHRF_PLUS_PLUS.safe_name, "off_target", "dev", "p", "gain", "interval", "precisions", "score")
_RESERVED += ("all", "appendix")
"""Reports and MLflow show other numbers under these names."""


def _spbleu(scoring: ScoringSettings, folder: Path) -> Metric:
    if not scoring.spbleu_model:
        raise InputError("spbleu needs scoring.spbleu_model: the file of a SentencePiece model, such as FLORES-200's.")
    return spbleu(folder / Path(scoring.spbleu_model).expanduser(), scoring.lowercase)


def _makers(
    scoring: ScoringSettings, language: str, folder: Path, digest_of: DigestOf
) -> dict[str, Callable[[], Metric]]:
    """By name. A metric's files and libraries are looked for only if it is chosen."""
    tokenize, lowercase = scoring.tokeniser(language), scoring.lowercase
    makers: dict[str, Callable[[], Metric]] = {
        "bleu": partial(Bleu, tokenize=tokenize, lowercase=lowercase),
        "chrf": partial(Chrf, lowercase=lowercase),
        "chrf++": partial(Chrf, lowercase=lowercase, with_words=True),
        "ter": partial(Ter, unit=UNITS.get(tokenize, "words")),
        "spbleu": partial(_spbleu, scoring, folder),
        "ribes": partial(Ribes, tokenize=tokenize, lowercase=lowercase),
    }
    for section, make in (("embeddings", embedding_similarity), ("commands", command_metric)):
        for title, settings in getattr(scoring, section).items():
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", title):
                raise InputError(
                    f"scoring.{section}: '{title}' should be a letter, then up to 39 letters, digits, _ or -."
                )
            if title.lower() in (*makers, *_RESERVED):
                raise InputError(f"scoring.{section}: the name '{title}' is taken. Choose another.")
            makers[title.lower()] = partial(make, title, settings, folder, digest_of)
    makers.setdefault("labse", partial(embedding_similarity, "LaBSE", LABSE, folder, digest_of))
    return makers


def metric_name(written: str) -> str:
    """As its `Scale` has it. Only a plug-in's name keeps its capitals."""
    return written if is_plugin(written) else written.lower()


def chosen_metrics(
    scoring: ScoringSettings,
    language: str,
    folder: Path,
    plugin_source: Callable[[str, Path], str],
    digest_of: DigestOf = digest_of_file,
) -> list[Metric]:
    """For text in this language: the main one, then BLEU and chrF, then the rest. Paths start in the spec's `folder`.

    `plugin_source` gathers a plug-in's modules. `digest_of` gives a file's SHA-256, and may remember it.
    """
    makers, chosen = _makers(scoring, language, folder, digest_of), {}
    for written in (scoring.metric, *ALWAYS, *as_list(scoring.also)):
        if (name := metric_name(written)) in chosen:
            continue
        if is_plugin(name):
            chosen[name] = plugin_metric(name, plugin_source(name, folder))
        elif name in makers:
            chosen[name] = makers[name]()
        else:
            raise InputError(
                f"scoring.{'also' if chosen else 'metric'}: '{written}' is none of {', '.join(makers)}. "
                "For a function of your own, write module:function."
            )
    return list(chosen.values())


def decoding_metric(chosen: Sequence[Metric]) -> Pairwise:
    """Its `utility` is for MBR. chrF stands in for a main metric that runs a model, a program or a user's code."""
    main, chrf = chosen[0], [metric for metric in chosen if metric.scale == CHRF]
    return next(metric for metric in (main, *chrf) if isinstance(metric, Pairwise))
