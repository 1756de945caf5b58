"""Chooses a parser by name, and keeps it open: starting one costs far more than a sentence."""

import atexit
import json
from functools import cache

from ..errors import InputError
from .knp_settings import KnpSettings
from .parse import Parse, Parser


@cache
def parser_version(name: str, knp_settings: KnpSettings) -> str:
    """Changes whenever parses might. Refuses a KNP that is missing or broken."""
    if name == "knp":
        from . import knp

        return knp.version(knp_settings)
    from . import builtin

    return builtin.version()


def described(name: str, version: str) -> str:
    """For a report, from what `parser_version` gave."""
    if name != "knp":
        return f"the built-in parser {version}"
    programs = json.loads(version)
    return " and ".join(f"{programs[one]} {programs[f'{one}_flags']}".strip() for one in ("juman", "knp"))


@cache
def shared_parser(name: str, knp_settings: KnpSettings) -> Parser:
    if name == "knp":
        from .knp import KnpParser

        parser = KnpParser(knp_settings)
    else:
        from .builtin import BuiltinParser

        parser = BuiltinParser()
    atexit.register(parser.close)
    return parser


def check_unparsed(text: str, unparsed: int, sentences: int, limit: float) -> None:
    if unparsed > limit * sentences:
        raise InputError(
            f"{text}: {unparsed:,} of {sentences:,} sentences could not be parsed, which is more than "
            f"data.max_unparsed ({limit:g}) allows. Check that it is Japanese, with one sentence on each line."
        )


def parse_to_row(parse: Parse | None) -> list[int]:
    """For a `Ragged`: the ends, which are positive, then any heads, which end in -1. Empty if there is no parse."""
    return [*parse.ends, *(parse.heads or ())] if parse else []


def parse_from_row(row: list[int]) -> Parse | None:
    if not row:
        return None
    half = len(row) // 2
    return Parse(tuple(row[:half]), tuple(row[half:])) if row[-1] == -1 else Parse(tuple(row), None)
