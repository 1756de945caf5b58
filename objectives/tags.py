"""Language tag schemes: how a model is told which language to write (Hirano, Ouchi and Watanabe)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

from ..datasets.errors import InputError
from ..datasets.typology import syntax_vector
from .settings import NEEDS

MASK = "<mask>"
BASE = "<base>"
SPARE_TAGS = 8


@dataclass(frozen=True)
class Tagging:
    encoder: tuple[str, ...] = ()
    """Put before the source."""
    decoder: str | None = None
    """Replaces the decoder's start token."""


def target_tag(language: str) -> str:
    return f"<2{language}>"


def source_tag(language: str) -> str:
    return f"<from:{language}>"


def pair_tag(one: str, other: str) -> str:
    return "<{}-{}>".format(*sorted((one, other)))


def typology_tag(language: str) -> str:
    """`<base>` when translating into `language`: the model computes its embedding from that language's features."""
    return f"<base:{language}>"


def pretraining_tag(name: str) -> str:
    """A language or objective in pre-training. Were `<2ja>` used there, Target would start ahead of other schemes."""
    return f"<pre:{name}>"


def _shared_tags(target: str, targets: Sequence[str]) -> tuple[str, ...]:
    return tuple(pair_tag(target, other) for other in sorted(targets) if other != target)


# (source language, target language, all the model's target languages) -> its tags
SCHEMES: dict[str, Callable[[str, str, Sequence[str]], Tagging]] = {
    "none": lambda source, target, targets: Tagging(),
    "Target": lambda source, target, targets: Tagging((target_tag(target),)),
    "Tsim": lambda source, target, targets: Tagging((target_tag(target), *_shared_tags(target, targets))),
    "TsimNoTarget": lambda source, target, targets: Tagging(_shared_tags(target, targets)),
    "Typ-insert": lambda source, target, targets: Tagging((typology_tag(target),)),
    # Wu, Cheng, Wang and Li (2021)
    "T-DEC": lambda source, target, targets: Tagging((), target_tag(target)),
    "S-ENC-T-ENC": lambda source, target, targets: Tagging((source_tag(source), target_tag(target))),
    "S-ENC-T-DEC": lambda source, target, targets: Tagging((source_tag(source),), target_tag(target)),
}


Taggings = dict[str, dict[str, Tagging]]
"""A model's tags, by target and then source language."""


def taggings(scheme: str, sources: Sequence[str], targets: Sequence[str]) -> Taggings:
    """Refuses a scheme under which the model could not tell which of `targets` to write."""
    table = {target: {source: SCHEMES[scheme](source, target, targets) for source in sources} for target in targets}
    for one, other in combinations(targets, 2):
        if table[one] == table[other]:
            raise InputError(
                f"tags: {scheme} gives {one} and {other} the same tags, so the model cannot tell which to write. "
                "Use another scheme, or exclude these cells."
            )
    return table


def choose_tagging(table: Taggings, source: str | None, target: str) -> Tagging:
    """`source` matters only under a scheme with source tags."""
    if target not in table:
        raise InputError(f"the model is not trained to write '{target}', only {', '.join(table)}.")
    by_source = table[target]
    if source in by_source:
        return by_source[source]
    known, tagging = next(iter(by_source.items()))
    if source_tag(known) in tagging.encoder and (source or len(by_source) > 1):
        raise InputError(f"the model's tags name the source language, which must be one of {', '.join(by_source)}.")
    return tagging


def typology_vectors(scheme: str, targets: Sequence[str]) -> dict[str, list[int]]:
    """The feature vector behind each tag that has one."""
    if scheme != "Typ-insert":
        return {}
    for one, other in combinations(targets, 2):
        if syntax_vector(one) == syntax_vector(other):
            raise InputError(f"tags: Typ-insert cannot tell {one} from {other}: their WALS features are equal.")
    return {typology_tag(language): syntax_vector(language) for language in targets}


def reserved_tags(languages: Sequence[str]) -> list[str]:
    """Every tag that any scheme or objective can need, so that one vocabulary serves them all."""
    makers = (target_tag, source_tag, typology_tag, pretraining_tag)
    return [
        MASK,
        BASE,
        *(make(language) for language in languages for make in makers),
        *(pair_tag(one, other) for one, other in combinations(languages, 2)),
        *map(pretraining_tag, NEEDS),
        *(f"<spare:{number}>" for number in range(SPARE_TAGS)),
    ]
