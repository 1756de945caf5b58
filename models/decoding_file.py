"""Decoding settings: those that each method reads, a check of those that no spec has checked, and a folder's own."""

import json
import operator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from ..datasets.errors import InputError
from .settings import DecodingSettings

_NAME = "decoding.json"
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_OF_SAMPLING = ("seed", "temperature", "top_k", "epsilon")
_OF_METHOD = {"beam": ("beam", "length_penalty"), "sample": _OF_SAMPLING, "mbr": ("samples", *_OF_SAMPLING)}
"""Those that can change each method's translation. A setting that is named nowhere here serves every method."""


def ignored_by(method: str) -> set[str]:
    return {name for names in _OF_METHOD.values() for name in names} - set(_OF_METHOD[method])


def in_effect(decoding: DecodingSettings) -> DecodingSettings:
    """With the default of each setting that cannot change the translation, so that equal decodings compare equal."""
    ignored = ignored_by(decoding.method)
    if decoding.beam == 1:  # greedy search ends only one hypothesis
        ignored.add("length_penalty")
    return DecodingSettings(**{name: value for name, value in asdict(decoding).items() if name not in ignored})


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
