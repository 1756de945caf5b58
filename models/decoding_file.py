"""The decoding settings that a model's folder may carry, and a check of those that no spec has checked."""

import json
import operator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from ..datasets.errors import InputError
from .settings import DecodingSettings

_NAME = "decoding.json"
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


def check_decoding(decoding: DecodingSettings) -> DecodingSettings:
    for declared in fields(decoding):
        value = getattr(decoding, declared.name)
        if value is None and declared.default is None:
            continue
        if get_origin(declared.type) is Literal and value not in (choices := get_args(declared.type)):
            raise InputError(f"decoding.{declared.name}: {value!r} is not one of {', '.join(choices)}.")
        for bound, words in _BOUNDS.items():
            if bound in declared.metadata and not getattr(operator, bound)(value, declared.metadata[bound]):
                raise InputError(f"decoding.{declared.name} must be {words} {declared.metadata[bound]}, not {value}.")
    return decoding


def save_decoding(folder: Path, decoding: DecodingSettings) -> None:
    (folder / _NAME).write_text(json.dumps(asdict(decoding)))


def load_decoding(folder: Path) -> DecodingSettings:
    """The defaults, if the folder has none."""
    try:
        return check_decoding(DecodingSettings(**json.loads((folder / _NAME).read_bytes())))
    except FileNotFoundError:
        return DecodingSettings()
    except (ValueError, TypeError, InputError) as error:
        raise InputError(f"{folder / _NAME} is damaged, or from a newer mtsweep: {error}") from None
