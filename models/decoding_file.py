"""The decoding settings that a model's folder may carry."""

import json
from dataclasses import asdict
from pathlib import Path

from ..datasets.errors import InputError
from .settings import DecodingSettings

_NAME = "decoding.json"


def save_decoding(folder: Path, decoding: DecodingSettings) -> None:
    (folder / _NAME).write_text(json.dumps(asdict(decoding)))


def load_decoding(folder: Path) -> DecodingSettings:
    """The defaults, if the folder has none."""
    try:
        return DecodingSettings(**json.loads((folder / _NAME).read_bytes()))
    except FileNotFoundError:
        return DecodingSettings()
    except (ValueError, TypeError) as error:
        raise InputError(f"{folder / _NAME} is damaged, or from a newer mtsweep: {error}") from None
