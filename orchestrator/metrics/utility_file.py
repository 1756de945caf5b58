"""The metrics by which a model's folder chooses among samples, one for each target language."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...datasets.language import parse_language
from .bleu import Bleu
from .chrf import Chrf
from .ribes import Ribes
from .spbleu import SpBleu
from .ter import Ter
from .utility import Pairwise

_NAME = "utility.json"
_KINDS = {"bleu": Bleu, "chrf": Chrf, "chrf++": Chrf, "ribes": Ribes, "spbleu": SpBleu, "ter": Ter}


def _described(metric: Any) -> list[Any]:
    """Without sacreBLEU's version, since the folder is to work with later ones."""
    return [metric.kind, {name: value for name, value in asdict(metric).items() if name != "sacrebleu"}]


def usual_utility(target: str) -> Pairwise:
    """For a target that the folder names none for: BLEU, as a sweep has it by default. This must never change."""
    return Bleu(tokenize=parse_language(target).tokeniser, lowercase=False)


def save_utilities(folder: Path, by_target: Mapping[str, Pairwise]) -> None:
    (folder / _NAME).write_text(json.dumps({target: _described(metric) for target, metric in by_target.items()}))


def load_utilities(folder: Path) -> dict[str, Pairwise]:
    """It may leave out a target whose metric is the `usual_utility`."""
    try:
        stored = json.loads((folder / _NAME).read_bytes())
    except FileNotFoundError:
        return {}
    return {target: _KINDS[kind](**settings) for target, (kind, settings) in stored.items()}
