"""Writes the demo's spec and its synthetic corpora into a folder."""

from itertools import islice
from pathlib import Path

from ...datasets.errors import InputError
from ...datasets.synthetic import LANGUAGES, meanings, say
from ...datasets.text import write_lines
from ..store.storage import open_storage

# Each corpus has meanings of its own, so no test sentence is trained on in any language.
_CORPORA = [
    ("test", LANGUAGES, 100),
    ("dev", LANGUAGES, 50),
    *((f"train.en-{other}", ("en", other), 1000) for other in LANGUAGES if other != "en"),
    *(("mono", (language,), 5000) for language in ("ja", "en")),
]


def write_demo(out: str | Path) -> Path:
    """Returns the spec's path. A spec that is there already is kept, since its user may have changed it."""
    folder, unused = open_storage(out).folder / "demo", iter(meanings(seed=0))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (spec := folder / "demo.yaml").exists():
            for name, languages, lines in _CORPORA:
                chosen = list(islice(unused, lines))
                for language in languages:
                    write_lines(folder / f"{name}.{language}", (say(meaning, language) for meaning in chosen))
            spec.write_bytes(Path(__file__).with_suffix(".yaml").read_bytes())
    except OSError as error:
        raise InputError(f"cannot write in {out}: {error.strerror}.") from None
    return spec
