"""The 103 WALS syntax features of a language, from lang2vec's `syntax_wals` set.

The data files are read directly. Importing lang2vec fails without `pkg_resources`, and from any console script,
where its own `bin/lang2vec.py` shadows the package.
"""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from .errors import InputError


@cache
def _database() -> tuple[dict[str, str], dict[str, np.ndarray]]:
    folder = Path(str(distribution("lang2vec").locate_file("lang2vec/data")))
    with np.load(folder / "features.npz") as file:
        syntax = np.char.startswith(file["feats"], "S_")
        values = file["data"][:, syntax, file["sources"].tolist().index("WALS")]
        by_language = dict(zip(file["langs"].tolist(), values, strict=True))
    return json.loads((folder / "letter_codes.json").read_bytes()), by_language


def syntax_vector(language: str) -> list[int]:
    """+1 where a feature is present, -1 where absent and 0 where unknown. The file has 1, 0 and -1 for these."""
    three_letters, by_language = _database()
    stored = by_language.get(three_letters.get(language, language))
    if stored is None or (stored == -1).all():
        raise InputError(f"WALS has no syntax features for '{language}'. Name it by its ISO 639-3 code.")
    return np.select([stored == 1, stored == 0], [1, -1], 0).tolist()
