"""A library's release is part of a score's key, so that an upgrade leaves no table with two signatures."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from ...datasets.errors import InputError
from .metric import Metric
from .references import Segments

if TYPE_CHECKING:
    from sacrebleu.metrics.base import Metric as Scorer


@cache
def installed_version(library: str) -> str:
    return version(library)


def check_version(library: str, planned: str) -> None:
    if (found := installed_version(library.lower())) != planned:
        raise InputError(f"a worker has {library} {found}, but the sweep was planned with {planned}.")


@dataclass(frozen=True, kw_only=True)
class BySacrebleu(Metric):
    sacrebleu: str = field(default_factory=lambda: installed_version("sacrebleu"))

    def check_version(self) -> None:
        check_version("sacreBLEU", self.sacrebleu)


def signature_of(scorer: Scorer, segments: Segments, **changes: str) -> str:
    """sacreBLEU gives a signature only once it has seen references, so make `scorer` with any."""
    signature = scorer.get_signature()
    for key, value in {"nrefs": segments.reference_count, **changes}.items():
        signature.update(key, value)
    return str(signature)
