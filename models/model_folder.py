"""A trained model as a folder that stands alone. Nothing in it is pickled, and equal weights give equal bytes."""

import json
from dataclasses import asdict
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch

from ..datasets.errors import InputError
from ..datasets.settings import TypologySettings
from ..datasets.vocabulary import Vocabulary
from ..objectives.tags import Tagging, Taggings
from .settings import Architecture
from .transformer import Transformer

FORMAT = 2
"""Format 1 lacks `writes`, and the fields of `Architecture` that have a default."""


def save_model(folder: Path, model: Transformer, taggings: Taggings, features: TypologySettings | None = None) -> None:
    description = {
        "format": FORMAT,
        "architecture": asdict(model.architecture),
        "typology": model.typology,
        "writes": model.writes,
        "taggings": taggings,
    } | ({"features": features} if features else {})
    (folder / "model.json").write_text(json.dumps(description, default=asdict))
    weights = {name: weight.cpu().numpy() for name, weight in model.state_dict().items()}
    np.savez(folder / "weights.npz", allow_pickle=False, **weights)
    model.vocabulary.save(folder)


def load_weights(folder: Path) -> dict[str, torch.Tensor]:
    with np.load(folder / "weights.npz", allow_pickle=False) as weights:
        return {name: torch.from_numpy(weight) for name, weight in weights.items()}


def typology_settings(folder: Path) -> TypologySettings:
    """What the vectors of a Typ-insert model stand for."""
    return TypologySettings(**json.loads((folder / "model.json").read_bytes()).get("features", {}))


def load_model(folder: Path) -> tuple[Transformer, Taggings]:
    if not (folder / "model.json").is_file():
        raise InputError(f"{folder} is not a model. Give a folder named under `model` in a sweep's results.json.")
    try:
        return _load(folder)
    except (OSError, EOFError, ValueError, KeyError, RuntimeError, BadZipFile) as error:
        raise InputError(f"{folder} is incomplete or damaged: {error}") from None


def _load(folder: Path) -> tuple[Transformer, Taggings]:
    description = json.loads((folder / "model.json").read_bytes())
    if description["format"] > FORMAT:
        raise InputError(f"{folder} was saved by a newer mtsweep. Upgrade to open it.")
    architecture = Architecture(**description["architecture"])
    model = Transformer(architecture, Vocabulary.load(folder), description["typology"], description.get("writes"))
    model.load_state_dict(load_weights(folder))
    return model, {
        target: {source: Tagging(tuple(tags["encoder"]), tags["decoder"]) for source, tags in by_source.items()}
        for target, by_source in description["taggings"].items()
    }
