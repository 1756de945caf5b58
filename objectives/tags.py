"""Language tag schemes: how a model is told which language to write (Hirano, Ouchi and Watanabe)."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from random import Random

from ..datasets.errors import InputError
from ..datasets.settings import TypologySettings
from ..datasets.typology import feature_vector
from .settings import NEEDS

MASK = "<mask>"
BASE = "<base>"
SPARE_TAGS = 8
_THE_PAPERS = TypologySettings()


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


def spare_tag(number: int) -> str:
    """For plug-ins: their tag schemes take these from the first up, and their objectives from the last down."""
    return f"<spare:{number}>"


def _shared_tags(target: str, targets: Sequence[str]) -> tuple[str, ...]:
    return tuple(pair_tag(target, other) for other in sorted(targets) if other != target)


Scheme = Callable[[str, str, Sequence[str]], Tagging]
"""From the source language, the target language and all the model's target languages."""

SCHEMES: dict[str, Scheme] = {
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


def taggings(scheme: str, sources: Sequence[str], targets: Sequence[str], plugin: Scheme | None = None) -> Taggings:
    """Refuses a scheme under which the model could not tell which of `targets` to write."""
    make = plugin or SCHEMES[scheme]
    table = {target: {source: make(source, target, targets) for source in sources} for target in targets}
    for one, other in combinations(targets, 2):
        if table[one] == table[other]:
            raise InputError(
                f"tags: {scheme} gives {one} and {other} the same tags, so the model cannot tell which to write. "
                "Use another scheme, or exclude these cells."
            )
    return table


def with_spare_tags(table: Taggings, reserved: Collection[str], spare: int) -> Taggings:
    """Gives one of so many `spare` ids to each tag that the vocabulary has not `reserved`."""
    used = {
        tag
        for by_source in table.values()
        for tags in by_source.values()
        for tag in (*tags.encoder, tags.decoder)
        if tag
    }
    if len(new := sorted(used.difference(reserved))) > spare:
        raise InputError(f"tags: the scheme has {len(new)} tags of its own, and there are ids for {spare}.")
    ids = {tag: tag for tag in used} | {tag: spare_tag(number) for number, tag in enumerate(new)}
    return {
        target: {
            source: Tagging(tuple(ids[tag] for tag in tags.encoder), tags.decoder and ids[tags.decoder])
            for source, tags in by_source.items()
        }
        for target, by_source in table.items()
    }


def choose_tagging(table: Taggings, source: str | None, target: str) -> Tagging:
    """`source` matters only under a scheme with source tags."""
    if target not in table:
        raise InputError(f"the model is not trained to write '{target}', only {', '.join(table)}.")
    by_source = table[target]
    if source in by_source:
        return by_source[source]
    known, tagging = next(iter(by_source.items()))
    if len(set(by_source.values())) > 1 or (source and source_tag(known) in tagging.encoder):
        raise InputError(f"the model's tags name the source language, which must be one of {', '.join(by_source)}.")
    return tagging


def typology_vectors(
    scheme: str, targets: Sequence[str], settings: TypologySettings = _THE_PAPERS, seed: int = 1
) -> dict[str, list[int]]:
    """The feature vector behind each tag that has one."""
    if scheme != "Typ-insert":
        return {}
    vectors = {language: feature_vector(language, settings.features) for language in targets}
    for one, other in combinations(targets, 2):
        if vectors[one] == vectors[other]:
            raise InputError(f"tags: Typ-insert cannot tell {one} from {other}: their {settings.features} are equal.")
    for language, vector in vectors.items() if settings.shuffled else ():
        Random(f"{seed}/{language}").shuffle(vector)
    return {typology_tag(language): vector for language, vector in vectors.items()}


def reserved_tags(languages: Sequence[str]) -> list[str]:
    """Every tag that any scheme or objective can need, so that one vocabulary serves them all."""
    makers = (target_tag, source_tag, typology_tag, pretraining_tag)
    return [
        MASK,
        BASE,
        *(make(language) for language in languages for make in makers),
        *(pair_tag(one, other) for one, other in combinations(languages, 2)),
        *map(pretraining_tag, NEEDS),
        *map(spare_tag, range(SPARE_TAGS)),
    ]
