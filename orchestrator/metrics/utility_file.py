"""The metrics by which a model's folder chooses among samples, one for each target language."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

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


def save_utilities(folder: Path, by_target: Mapping[str, Pairwise]) -> None:
    (folder / _NAME).write_text(json.dumps({target: _described(metric) for target, metric in by_target.items()}))


def load_utilities(folder: Path) -> dict[str, Pairwise]:
    """Empty if the folder's cell did not decode by MBR."""
    try:
        stored = json.loads((folder / _NAME).read_bytes())
    except FileNotFoundError:
        return {}
    return {target: _KINDS[kind](**settings) for target, (kind, settings) in stored.items()}
