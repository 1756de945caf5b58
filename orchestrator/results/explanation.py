"""Which features, or tags, a multilingual model relies on to choose its output language."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from ...datasets.errors import InputError
from ...datasets.settings import TypologySettings
from ...datasets.text import aligned_lines
from ...datasets.typology import feature_names
from ...models.model_folder import typology_settings
from ...models.probing import Dev, dev_loss, features_changed, tag_changed
from ...models.settings import DecodingSettings
from ...models.translator import Translator
from ...objectives.tags import typology_tag
from ..metrics.learnt_detector import Detector
from ..spec.tasks import languages_of
from ..steps.evaluation import LearnDetector, languages_of_lines
from ..store.model_folders import local_folder, place_in_store
from ..store.store import Store
from .history import History
from .records import Json

DevFiles = Mapping[str, tuple[str | Path, str | Path]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Explanation:
    rows: list[Json]
    """The largest effect first."""
    unchanged: Json
    references_off_target: float | None
    lines: dict[str, int]
    typology: TypologySettings | None


@dataclass(frozen=True)
class _Probe:
    names: list[str]
    kind: str
    values: dict[str, int]
    change: Callable[[bool], AbstractContextManager[None]]


def kind_of(values: Sequence[int]) -> str:
    """What a feature says of the languages that have these values."""
    if not any(values):
        return "unknown in all"
    if len(set(values)) == 1:
        return "the same in all"
    return "contrast" if {1, -1} <= set(values) else "only marks missing data"


def _feature_probes(translator: Translator, names: list[str], each: bool) -> Iterator[_Probe]:
    """Features whose values are equal, or opposite, in all the trained languages get the same gradient."""
    vectors = {target: translator.model.typology[typology_tag(target)] for target in translator.taggings}
    groups: dict[object, dict[int, int]] = {}
    for feature, values in enumerate(zip(*vectors.values(), strict=True)):
        sign = next(filter(None, values), 1)
        groups.setdefault(feature if each else tuple(sign * value for value in values), {})[feature] = sign
    for members in groups.values():
        first, sign = next(iter(members.items()))
        values = {target: vector[first] for target, vector in vectors.items()}
        shown = [names[feature] if other == sign else f"not {names[feature]}" for feature, other in members.items()]
        yield _Probe(
            shown, kind_of(list(values.values())), values, partial(features_changed, translator, list(members))
        )


def _tag_probes(translator: Translator) -> Iterator[_Probe]:
    used = {
        target: dict.fromkeys(tag for tagging in by_source.values() for tag in tagging.encoder)
        for target, by_source in translator.taggings.items()
    }
    for tag in dict.fromkeys(tag for tags in used.values() for tag in tags):
        values = {target: 1 if tag in tags else -1 for target, tags in used.items()}
        yield _Probe([tag], kind_of(list(values.values())), values, partial(tag_changed, translator, tag))


def _from_its_sweep(model: str | Path, with_dev: bool) -> tuple[Dev, Detector | None]:
    """A model in a sweep's folder has the dev text that it was trained with, and the detector that judged it."""
    if not (place := place_in_store(model)):
        return {}, None
    history = History(Store(place[0]))
    for sweep in map(history.view, filter(None, map(history.table, reversed(history.numbers)))):
        for cell in sweep.plan.cells:
            if place[2] in (sweep.key(cell.model.id), sweep.key(cell.training.id)):
                directions = cell.dev.items() if with_dev else ()
                dev = {languages_of(name): (list(sweep[d.source]), list(sweep[d.reference])) for name, d in directions}
                behind = sweep.plan.needed_for(cell.last_steps)
                learnt = (sweep.whole(ref) for ref in sweep.plan.all(LearnDetector) if ref.id in behind)
                return dev, next((found.load() for found in learnt if found), None)
    return {}, None


def _sample(dev: Dev, lines: int) -> Dev:
    sample = {}
    for languages, sides in dev.items():
        pairs = [pair for pair in zip(*sides, strict=True) if all(map(str.strip, pair))]
        if not pairs:
            raise InputError(f"the dev text of {'-'.join(languages)} has no pair of sentences.")
        sample[languages] = tuple(zip(*Random(1).sample(pairs, min(lines, len(pairs))), strict=True))
    return sample


def _wrong_languages(
    outputs: Mapping[tuple[str, str], Sequence[str]], detector: Detector | None, among: list[str]
) -> Json:
    """Of the directions whose target the detector knows."""
    total, wrong = 0, Counter[str]()
    for (_, target), lines in outputs.items():
        found = languages_of_lines(list(lines), target, detector, among)
        total += sum(found.languages.values())
        wrong.update(
            {f"{other} for {target}": count for other, count in found.languages.items() if other != found.target}
        )
    return {"off_target": 100 * wrong.total() / total if total else None, "wrong_languages": dict(wrong.most_common())}


def explain_model(model: str | Path, dev_files: DevFiles | None, lines: int, each: bool) -> Explanation:
    if lines < 1:
        raise InputError("--lines takes a number from 1 up.")
    translator = Translator(folder := local_folder(model), DecodingSettings(beam=1))
    typology = typology_settings(folder) if translator.model.typology else None
    probes = list(
        _feature_probes(translator, feature_names(typology.features), each) if typology else _tag_probes(translator)
    )
    if len(translator.taggings) < 2 or not probes:
        raise InputError("explain needs a model that writes several languages, with tags before its source.")
    given = {languages_of(name, "--dev"): aligned_lines(*files) for name, files in (dev_files or {}).items()}
    stored_dev, detector = _from_its_sweep(model, with_dev=not given)
    if not (given or stored_dev):
        raise InputError(f"{model} is in no sweep's table. Give its dev text, as in --dev en-it dev.en dev.it.")
    dev = _sample({languages: (sides[0], sides[1]) for languages, sides in given.items()} or stored_dev, lines)
    among = sorted({*translator.taggings, *(source for source, _ in dev)})

    def measure() -> Json:
        outputs = {pair: translator.translate(sides[0], pair[1], pair[0]) for pair, sides in dev.items()}
        return {"dev_loss": dev_loss(translator, dev)} | _wrong_languages(outputs, detector, among)

    unchanged, rows = measure(), []
    for number, probe in enumerate(probes, 1):
        log.info("[%d/%d] %s", number, len(probes), probe.names[0])
        rows.append(row := {"features": probe.names, "kind": probe.kind, "values": probe.values})
        for name, flip in (("blanked", False), ("flipped", True)):
            with probe.change(flip):
                found = measure() if any(probe.values.values()) else unchanged
            row[name] = {"loss_change": found["dev_loss"] - unchanged["dev_loss"]} | found
    rows.sort(key=lambda row: -max(row[name]["loss_change"] for name in ("blanked", "flipped")))
    references = _wrong_languages({pair: sides[1] for pair, sides in dev.items()}, detector, among)["off_target"]
    return Explanation(
        rows, unchanged, references, {"-".join(pair): len(sides[0]) for pair, sides in dev.items()}, typology
    )
