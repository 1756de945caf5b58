"""From YAML to a checked `Spec`, with messages that name the place of a mistake."""

import copy
import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import Field, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Any, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.tokens import FlowEntryToken

from ...datasets.errors import InputError
from .settings import Spec

MAX_SPEC_BYTES = 200_000
MAX_SPEC_VALUES = 100_000
_DOTTED_KEYS_UNDER = ("sweep", "compare.against", "search.space", "search.on")
_CHOICES_OF_CELLS = ("sweep", "compare.against", "search.on")
"""Each is one value: merged with the spec's, it would choose cells that nobody named."""
_SECRET = re.compile(
    r"(?<![\w+])([\w+]+)://([^/:\s]*:(?!\d+/)\S*@|(?<=http://)[^/\s]*@|(?<=https://)[^/\s]*@"
    r"|\S*[?&][\w-]*(password|pwd|token|signature|sig|key|secret|credential)=)",
    re.IGNORECASE,
)
_CHECKS = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def parse_yaml(text: str | bytes, name: str) -> Any:
    """YAML 1.2, in which `no` is a language, `1e-3` is a number, and a repeated key is an error."""
    try:
        document = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, RecursionError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        if not mark:
            raise InputError(f"{name}: not valid YAML: {error}") from None
        # As Python would write them, the lines show their tabs and no-break spaces.
        near = (text if isinstance(text, str) else text.decode(errors="replace")).split("\n")[: mark.line + 1][-2:]
        raise InputError(f"{name}, line {mark.line + 1}: not valid YAML: {problem}. It reads {near!r:.300}") from None
    _refuse_commas_in_numbers(text, name)
    values = [document]
    for value in values:  # anchors can make a small file stand for a huge or endless one
        values.extend(value.values() if isinstance(value, dict) else value if isinstance(value, list) else ())
        if len(values) > MAX_SPEC_VALUES:
            raise InputError(f"{name}: holds more than the limit of {MAX_SPEC_VALUES:,} values.")
    return document


def _refuse_commas_in_numbers(text: str | bytes, name: str) -> None:
    """To YAML, `[1,200]` is two numbers and `[0,6, 1,0]` is four. `[1,2,3]` can only be a list."""
    tokens = list(YAML(typ="safe", pure=True).scan(text))
    commas: dict[int, list[tuple[str, bool]]] = {}
    for before, comma, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if isinstance(comma, FlowEntryToken) and all(getattr(token, "plain", False) for token in (before, after)):
            tight = after.start_mark.index == before.end_mark.index + 1
            commas.setdefault(comma.start_mark.line, []).append((f"{before.value},{after.value}", tight))
    for line, pairs in commas.items():
        some_spaced = not all(tight for _, tight in pairs)
        for pair, tight in pairs:
            if tight and re.fullmatch(r"\d+,\d+[KkMm]?" if some_spaced else r"[1-9]\d{0,2},\d{3}|\d,\d[KkMm]", pair):
                raise InputError(
                    f"{name}, line {line + 1}: `{pair}` may be one number or two. Write a number without a comma, "
                    "as in 1200 or 0.5, and put a space after a comma that parts two."
                )


def _refuse_secrets(written: Any) -> None:
    """Specs are stored, and sent to MLflow."""
    if isinstance(written, dict | list):
        for value in written.values() if isinstance(written, dict) else written:
            _refuse_secrets(value)
    elif found := _SECRET.search(str(written)):
        raise InputError(
            f"the address {found[1]}://... holds a password or a key, and specs are stored. Put MLflow's URI in "
            "MLFLOW_TRACKING_URI, and a download's login in ~/.netrc."
        )


def read_spec(path: Path, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The spec as written, with `changes` applied. They hold for every cell, whatever the overrides say."""
    if not path.is_file():
        raise InputError(f"{path}: no such spec file.")
    if path.stat().st_size > MAX_SPEC_BYTES:
        raise InputError(f"{path}: larger than a spec's limit of {MAX_SPEC_BYTES:,} bytes.")
    written = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(written, dict):
        raise InputError(f"{path}: a spec is a mapping with `name`, `data` and `sweep`.")
    if "://" not in str(changes.get("data.root", "://")):  # typed in a shell, so relative to the shell
        changes = {**changes, "data.root": str(Path(str(changes["data.root"])).expanduser().absolute())}
    changed = with_changes({key: value for key, value in written.items() if value is not None}, changes)
    _refuse_secrets(changed)
    spec, forced = check_spec(changed), flatten(changes).keys()
    if clash := forced & flatten(spec.sweep).keys():
        raise InputError(f"{min(clash)} is an axis of this sweep. Set sweep.{min(clash)} instead.")
    for override in changed.get("overrides", ()):
        override["set"] = {dotted: value for dotted, value in flatten(override["set"]).items() if dotted not in forced}
    return changed


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{a: {b: 1}} -> {a.b: 1}"""
    flat = {}
    for key, value in nested.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def with_changes(written: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    changed = copy.deepcopy(written)
    for dotted, value in changes.items():
        under = next((prefix for prefix in _DOTTED_KEYS_UNDER if dotted.startswith(f"{prefix}.")), None)
        *sections, last = dotted.split(".", under.count(".") + 1 if under else -1)
        place = changed
        for section in sections:
            inner = place.get(section) or {}
            if not isinstance(inner, dict):
                raise InputError(f"{dotted}: `{section}` is a value, with no settings under it.")
            place[section] = dict(inner)  # a copy, since a YAML anchor may share it with another section
            place = place[section]
        place[last] = _merged(dotted, place.get(last), copy.deepcopy(value))
    return changed


def _merged(dotted: str, old: Any, new: Any) -> Any:
    """A mapping changes only the keys that it names. An empty one clears them all."""
    if not (isinstance(old, dict) and isinstance(new, dict) and new) or dotted in _CHOICES_OF_CELLS:
        return new
    return old | {key: _merged(f"{dotted}.{key}", old.get(key), value) for key, value in new.items()}


def declared_settings(kind: Any = Spec, prefix: str = "") -> Iterator[tuple[str, Field[Any]]]:
    """Every setting by its dotted name, in which `*` stands for a key or index of the user's."""
    for field in fields(kind):
        yield f"{prefix}{field.name}", field
        if is_dataclass(field.type):
            yield from declared_settings(field.type, f"{prefix}{field.name}.")
        elif get_origin(field.type) in (dict, list) and is_dataclass(item := get_args(field.type)[-1]):
            yield from declared_settings(item, f"{prefix}{field.name}.*.")


def _fits(place: Sequence[str], declared: Sequence[str]) -> bool:
    return len(place) == len(declared) and all(want in ("*", got) for got, want in zip(place, declared, strict=True))


def _explain(error: Any, kind: type) -> tuple[str, str]:
    """The place of one of pydantic's errors, and what is wrong there."""
    place = [str(part) for part in error["loc"][1:]]
    declared = [name.split(".") for name, _ in declared_settings(kind)]
    if error["type"] == "unexpected_keyword_argument":
        known = [name[-1] for name in declared if _fits(place[:-1], name[:-1])]
        close = difflib.get_close_matches(place[-1], known, 1)
        return ".".join(place), "no such setting. " + (
            f"Did you mean `{close[0]}`?" if close else f"Here are: {', '.join(known)}."
        )
    while len(place) > 1 and not any(_fits(place, name) for name in declared):
        place.pop()  # pydantic adds the branch of a union that it tried
    if error["type"] == "missing":
        return ".".join(place), "is required." if len(place) == len(error["loc"]) - 1 else "has too few items."
    wanted = (
        "should be a mapping of settings" if error["type"] == "dataclass_type" else error["msg"].removeprefix("Input ")
    )
    return ".".join(place), f"{wanted}, not {error['input']!r:.80}."


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    listed: Any = GenericAlias(list, kind)  # pydantic takes no config for a bare dataclass
    return TypeAdapter(listed, config=_CHECKS)


def check[Settings](kind: type[Settings], written: Any, prefix: str = "") -> Settings:
    """`prefix` is where these settings stand in the spec."""
    try:
        return _adapter(kind).validate_python([written])[0]
    except ValidationError as invalid:
        problems: dict[str, str] = {}
        for place, problem in (_explain(error, kind) for error in invalid.errors()):
            problems.setdefault(place, problem)
        raise InputError("\n".join(f"{prefix}{place}: {problem}" for place, problem in problems.items())) from None


def check_spec(written: dict[str, Any]) -> Spec:
    return check(Spec, written)
