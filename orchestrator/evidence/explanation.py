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
from ...datasets.text import aligned_lines, sharded_lines
from ...datasets.typology import feature_names
from ...models.model_folder import typology_settings
from ...models.probing import Dev, dev_loss, features_changed, tag_changed
from ...models.settings import DecodingSettings
from ...models.translator import Translator
from ...objectives.tags import typology_tag
from ..planning.tasks import languages_of
from ..state import Snapshot
from ..storage import local_folder
from ..storage.locations import is_url
from ..store import Store
from .comparisons import Row
from .off_target import candidates, detect_languages

DevFiles = Mapping[str, tuple[str | Path, str | Path]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Explanation:
    rows: list[Row]
    """The largest effect first."""
    unchanged: Row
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
        shown = [f"{'not ' * (own != sign)}{names[feature]}" for feature, own in members.items()]
        yield _Probe(
            shown, kind_of(list(values.values())), values, partial(features_changed, translator, list(members))
        )


def _tag_probes(translator: Translator) -> Iterator[_Probe]:
    used = {
        target: dict.fromkeys(tag for tagging in own.values() for tag in tagging.encoder)
        for target, own in translator.taggings.items()
    }
    for tag in dict.fromkeys(tag for tags in used.values() for tag in tags):
        values = {target: 1 if tag in tags else -1 for target, tags in used.items()}
        yield _Probe([tag], kind_of(list(values.values())), values, partial(tag_changed, translator, tag))


def _stored_dev(model: str | Path) -> Dev:
    """A model in a sweep's folder has the dev text that it was trained with."""
    address = str(model).rstrip("/") if is_url(str(model)) else Path(model).resolve().as_posix()
    out, found, rest = address.rpartition("/store/train/")
    store = Store(out) if found else None
    for state in (Snapshot(plan, store) for plan in store.all_plans() if plan) if store else ():
        steps = state.plan.steps
        for step in (steps[cell.training] for cell in state.plan.cells):
            if state.key(step) != rest.partition("/")[0]:
                continue
            dev = {}
            for direction in step.settings["directions"]["dev"]:
                reads = (steps[step.inputs[f"dev {direction} {own}"]].inputs["text"] for own in languages_of(direction))
                dev[languages_of(direction)] = tuple(list(sharded_lines(state[read].folder)) for read in reads)
            return dev
    raise InputError(f"{model} is in no sweep's table. Give its dev text, as in --dev en-it dev.en dev.it.")


def _sample(dev: Dev, lines: int) -> Dev:
    sample = {}
    for languages, sides in dev.items():
        pairs = [pair for pair in zip(*sides, strict=True) if all(map(str.strip, pair))]
        if not pairs:
            raise InputError(f"the dev text of {'-'.join(languages)} has no pair of sentences.")
        sample[languages] = tuple(zip(*Random(1).sample(pairs, min(lines, len(pairs))), strict=True))
    return sample


def _wrong_languages(outputs: Mapping[tuple[str, str], Sequence[str]], among: list[str]) -> Row:
    """Of the directions whose target langdetect knows."""
    total, wrong = 0, Counter[str]()
    for (_, target), lines in outputs.items():
        if choices := candidates(target, among):
            total += len(lines)
            wrong.update(f"{found} for {target}" for found in detect_languages(lines, choices) if found != target)
    return {"off_target": 100 * wrong.total() / total if total else None, "wrong_languages": dict(wrong.most_common())}


def explain_model(model: str | Path, dev_files: DevFiles | None, lines: int, each: bool) -> Explanation:
    if lines < 1:
        raise InputError("--lines takes a number from 1 up.")
    translator = Translator(folder := local_folder(str(model)), DecodingSettings(beam=1))
    typology = typology_settings(folder) if translator.model.typology else None
    probes = list(
        _feature_probes(translator, feature_names(typology.features), each) if typology else _tag_probes(translator)
    )
    if len(translator.taggings) < 2 or not probes:
        raise InputError("explain needs a model that writes several languages, with tags before its source.")
    given = {languages_of(name, "--dev"): aligned_lines(*files) for name, files in (dev_files or {}).items()}
    dev = _sample({languages: (sides[0], sides[1]) for languages, sides in given.items()} or _stored_dev(model), lines)
    among = sorted({*translator.taggings, *(source for source, _ in dev)})

    def measure() -> Row:
        outputs = {pair: translator.translate(sides[0], pair[1], pair[0]) for pair, sides in dev.items()}
        return {"dev_loss": dev_loss(translator, dev)} | _wrong_languages(outputs, among)

    unchanged, rows = measure(), []
    for number, probe in enumerate(probes, 1):
        log.info("[%d/%d] %s", number, len(probes), probe.names[0])
        rows.append(row := {"features": probe.names, "kind": probe.kind, "values": probe.values})
        for name, flip in (("blanked", False), ("flipped", True)):
            with probe.change(flip):
                found = measure() if any(probe.values.values()) else unchanged
            row[name] = {"loss_change": found["dev_loss"] - unchanged["dev_loss"]} | found
    rows.sort(key=lambda row: -max(row[name]["loss_change"] for name in ("blanked", "flipped")))
    references = _wrong_languages({pair: sides[1] for pair, sides in dev.items()}, among)["off_target"]
    return Explanation(
        rows, unchanged, references, {"-".join(pair): len(sides[0]) for pair, sides in dev.items()}, typology
    )
