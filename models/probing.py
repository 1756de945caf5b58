"""Changes what a trained model is told about its target language, and measures what follows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor

from ..objectives.example import predict_all
from ..objectives.tags import choose_tagging
from ..objectives.translation import tag_ids
from .cost import VALIDATION_TOKENS
from .packing import batches_of
from .training import validate
from .translator import Translator

Dev = Mapping[tuple[str, str], tuple[Sequence[str], Sequence[str]]]
"""The source and reference lines of each (source language, target language)."""


def dev_loss(translator: Translator, dev: Dev) -> float:
    model, examples = translator.model, []
    for languages, sides in dev.items():
        prefix, start = tag_ids(choose_tagging(translator.taggings, *languages), model.vocabulary)
        rows = (model.vocabulary.encode([line.strip() for line in lines]) for lines in sides)
        examples += [predict_all(prefix + source, target, start) for source, target in zip(*rows, strict=True)]
    return validate(model, batches_of(examples, VALIDATION_TOKENS, model.device))["dev_loss"]


@contextmanager
def _scaled(values: Tensor, factors: Tensor) -> Iterator[None]:
    before = values.clone()
    try:
        values.mul_(factors)
        yield
    finally:
        values.copy_(before)


@contextmanager
def features_changed(translator: Translator, features: Sequence[int], flip: bool) -> Iterator[None]:
    """In every language, these features of Typ-insert become unknown, or their opposite."""
    typology = translator.model.embedding.typology
    assert typology
    factors = torch.ones_like(typology.features)
    factors[:, list(features)] = -1 if flip else 0
    with _scaled(typology.features, factors):
        yield


@contextmanager
def tag_changed(translator: Translator, tag: str, flip: bool) -> Iterator[None]:
    """The tag keeps its place but has no embedding; or it leaves the prefixes that have it and joins the others."""
    model, before = translator.model, translator.taggings
    factors = torch.ones_like(model.embedding.weight[:, :1])
    factors[model.vocabulary.tags[tag]] = float(flip)

    def flipped(tags: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(other for other in tags if other != tag) if tag in tags else (*tags, tag)

    if flip:
        translator.taggings = {
            target: {
                source: replace(tagging, encoder=flipped(tagging.encoder)) for source, tagging in by_source.items()
            }
            for target, by_source in before.items()
        }
    try:
        with _scaled(model.embedding.weight.data, factors):
            yield
    finally:
        translator.taggings = before
