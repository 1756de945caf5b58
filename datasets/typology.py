"""The typological features of a language, from lang2vec's sets.

The data files are read directly. Importing lang2vec fails without `pkg_resources`, and from any console script,
where its own `bin/lang2vec.py` shadows the package.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .errors import InputError
from .language import parse_language

_PHOIBLE = ("aa", "gm", "saphon", "spa", "ph", "ra", "upsid")
# name -> the file, the source within it, and the start of its features' names
FEATURE_SETS = {
    "syntax_wals": ("features", "WALS", "S_"),
    "syntax_sswl": ("features", "SSWL", "S_"),
    "syntax_ethnologue": ("features", "ETHNO", "S_"),
    "syntax_knn": ("feature_predictions", "predicted", "S_"),
    "phonology_wals": ("features", "WALS", "P_"),
    "phonology_ethnologue": ("features", "ETHNO", "P_"),
    "phonology_knn": ("feature_predictions", "predicted", "P_"),
    "inventory_ethnologue": ("features", "ETHNO", "INV_"),
    "inventory_knn": ("feature_predictions", "predicted", "INV_"),
    **{f"inventory_phoible_{name}": ("features", f"PHOIBLE_{name.upper()}", "INV_") for name in _PHOIBLE},
}


class _FeatureSet(NamedTuple):
    names: list[str]
    by_language: dict[str, np.ndarray]


def _data(name: str) -> Path:
    return Path(str(distribution("lang2vec").locate_file(f"lang2vec/data/{name}")))


@cache
def _three_letters() -> dict[str, str]:
    return json.loads(_data("letter_codes.json").read_bytes())


def _listings(code: str) -> Iterator[str]:
    """The codes under which lang2vec may have a language, the closest first. Its own spellings need no langcodes."""
    first = re.split("[-_]", code)[0]
    yield _three_letters().get(first, first)
    language = parse_language(code)
    yield from language.iso_639_3
    for short, listed in _three_letters().items():  # such as `tl` for `fil`
        if len(short) == 2 and parse_language(short).name == language.name:
            yield listed


@cache
def _feature_set(name: str) -> _FeatureSet:
    if name not in FEATURE_SETS:
        raise InputError(f"typology.features: '{name}' is none of {', '.join(FEATURE_SETS)}.")
    stem, source, prefix = FEATURE_SETS[name]
    with np.load(_data(f"{stem}.npz")) as file:
        wanted = np.char.startswith(file["feats"], prefix)
        values = file["data"][:, wanted, file["sources"].tolist().index(source)]
        return _FeatureSet(file["feats"][wanted].tolist(), dict(zip(file["langs"].tolist(), values, strict=True)))


def _sets(features: str) -> dict[str, _FeatureSet]:
    return {name: _feature_set(name) for name in map(str.strip, features.split("+"))}


def feature_names(features: str) -> list[str]:
    """`features` is a set's name, or several joined by `+`."""
    sets = _sets(features)
    return [f"{name}:{each}" if len(sets) > 1 else each for name, found in sets.items() for each in found.names]


def feature_vector(language: str, features: str) -> list[int]:
    """+1 where a feature is present, -1 where absent and 0 where unknown. The files have 1, 0 and -1 for these."""
    sets = _sets(features).values()
    for code in _listings(language):
        stored = np.concatenate([found.by_language.get(code, [-1] * len(found.names)) for found in sets])
        if (stored != -1).any():
            return np.select([stored == 1, stored == 0], [1, -1], 0).tolist()
    raise InputError(f"{features} has no features for '{language}'. Use its ISO 639-3 code, or other features.")
