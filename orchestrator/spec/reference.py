"""Writes docs/settings.md from the settings' own declarations."""

import json
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Any, Literal, get_args, get_origin

from ...datasets.settings import FormatSettings, Source
from .file import declared_settings

_HEAD = """# Settings

Every key of a spec. `*` stands for a name or list item of your own. [The spec](spec.md) explains how they work
together. `make docs` writes this page from the source.

| Setting | Default | Meaning |
|---|---|---|
"""
_SOURCE = """
## A source

Wherever files are named, a mapping of these can stand for the name. Those before `path` may also stand beside a pair's
`train`, `dev` and `test`, and then hold for all three.

| Setting | Default | Meaning |
|---|---|---|
"""


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return list(dict.fromkeys(choice for part in get_args(kind) for choice in _choices(part)))


def _row(name: str, field: Field[Any]) -> str:
    meaning = field.metadata["description"]
    if is_dataclass(field.type):
        return f"| **{name}** | | {meaning} |\n"
    if any(f"`{choice}`" not in meaning for choice in _choices(field.type)):
        meaning += " One of " + ", ".join(f"`{choice}`" for choice in _choices(field.type)) + "."
    if field.default is MISSING:
        default = "required" if field.default_factory is MISSING else ""
    else:
        default = "" if field.default is None else f"`{json.dumps(field.default)}`"
    return f"| `{name}` | {default} | {meaning} |\n"


def settings_page() -> str:
    shared = {field.name for field in fields(FormatSettings)}
    rows = [_row(name, field) for name, field in declared_settings() if field.name not in shared]
    return _HEAD + "".join(rows) + _SOURCE + "".join(_row(name, field) for name, field in declared_settings(Source))


if __name__ == "__main__":
    print(settings_page(), end="")
