"""Opens and migrates stores of format 1.

Such a store has a plan for each sweep name, and no tables. Its steps stay where they are, under their old keys, which
each table records. Parses, and trainings that would come out the same today, are also stored under today's keys.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from ...datasets.bunsetsu.parsers import described
from ...models.regimen import Regimen
from ..graph.digests import digest
from ..graph.job import link_or_copy
from ..graph.outputs import Output, Ref
from ..graph.step import Step, key_of
from ..metrics.bleu import BLEU
from ..metrics.chrf import CHRF
from ..metrics.ribes import RIBES
from ..planning.plan import Plan
from ..spec.tasks import languages_of
from ..steps.family import Lesson, Pairs
from ..steps.japanese import Parse
from ..steps.native import Native
from ..steps.regimen import Prescription
from ..steps.training import Train
from ..store.entry import Entry, place_of
from ..store.integrity import Damaged
from ..store.manifest import Manifest
from ..store.store import Store
from .table import Record, Table

type Json = dict[str, Any]
_SCALES = [BLEU, CHRF, RIBES]


class Released(NamedTuple):
    tables: list[Table]
    shown: int | None


def _manifest(store: Store, kind: str, key: str) -> Manifest | None:
    return Manifest.read(store.storage.read(f"{place_of(kind, key)}/manifest.json"), seal_required=False)


def _key(step: Json, contents: dict[str, str], of_shard: bool = False) -> str:
    files = [file["digest"] for file in step["files"]]
    return digest([step["kind"], step["version"], step["settings"], contents, files, of_shard])


def _facts(kind: str, manifest: Manifest) -> Iterator[tuple[str, Json]]:
    """Today's facts of a step, with what is added to its id. One step had the scores of all metrics."""
    info, settings = manifest.info, manifest.settings
    if kind == "score":
        details = {name: info[name] for name in ("precisions", "length_ratio")}
        yield " bleu", {"score": info["bleu"], "signature": info["signature"], "details": details}
        yield " chrf", {"score": info["chrf"], "signature": info["chrf_signature"]}
        yield " ribes", {"score": info.get("ribes")}
    elif kind == "parse":
        yield "", {"sentences": 0, "unparsed": 0, "parser": described(settings["parser"], settings["version"])} | info
    elif kind == "align":
        yield "", {"boundaries": 0, "merged": 0} | info
    elif kind == "detect":
        yield "", info | {"target": settings["language"]}
    else:
        yield "", info


def _record(store: Store, steps: dict[str, Json]) -> tuple[Record, list[tuple[str, str]]]:
    """With the shards of its steps."""
    record, entries, shards = Record(), dict[str, Entry](), []
    for step_id, step in steps.items():
        kind, inputs = step["kind"], step["inputs"]
        if not all(parent in entries for parent in inputs.values()):
            continue
        contents = {name: entries[parent].content() for name, parent in inputs.items()}
        key = _key(step, contents)
        for suffix in [f" {scale.name}" for scale in _SCALES] if kind == "score" else [""]:
            record.keys[step_id + suffix] = key
        if kind in ("profile", "encode", "parse", "align"):
            text = entries[inputs["text"]]
            shards += [(kind, _key(step, contents | {"text": text.content(name)}, True)) for name in text.names]
        if manifest := _manifest(store, kind, key):
            entries[step_id] = Entry(kind, key, manifest, store.storage)
            for suffix, facts in _facts(kind, manifest):
                record.manifests[step_id + suffix] = replace(manifest, info=facts)
    return record, shards


def _cell(cell: Json, steps: dict[str, Json]) -> Json:
    def source_of(step_id: str) -> str:
        return source_of(steps[step_id]["inputs"]["source"]) if steps[step_id]["kind"] == "translate" else step_id

    def evaluation(found: Json) -> Json:
        published = dict(found["published"])
        return found | {
            "source": source_of(found["hypotheses"]),
            "references": [found["reference"]],
            "scores": {scale.name: f"{found['score']} {scale.name}" for scale in _SCALES},
            "published": published | {"scores": {"bleu": published["bleu"]} if "bleu" in published else {}},
        }

    inputs = steps[cell["training"]]["inputs"]
    dev = {}
    for direction in steps[cell["training"]]["settings"]["directions"]["dev"]:
        sides = (steps[inputs[f"dev {direction} {code}"]]["inputs"]["text"] for code in languages_of(direction))
        dev[direction] = dict(zip(("source", "reference"), sides, strict=True))
    return cell | {
        "search": inputs.get("tuned"),
        "model": cell["training"],
        "dev": dev,
        "evaluations": list(map(evaluation, cell["evaluations"])),
        "baselines": [cell["baseline"], *cell["further_baselines"]],
    }


def _plan(saved: Json) -> Plan:
    steps, nodes, origins = saved["steps"], {}, {}
    for step_id, step in steps.items():
        inputs = [[parent, None] for parent in step["inputs"].values()]
        node = {"kind": step["kind"], "label": step["label"], "recipe": "", "inputs": inputs}
        for suffix in [f" {scale.name}" for scale in _SCALES] if step["kind"] == "score" else [""]:
            nodes[step_id + suffix] = node | {"estimate": [step["work"], step["memory"], 0]}
        if step["kind"] == "read":
            paths, digests = ([file[name] for file in step["files"]] for name in ("path", "digest"))
            origins[step_id] = {"paths": paths, "digests": digests, "limit": step["settings"]["limit"]}
    changed = {
        "nodes": nodes,
        "origins": origins,
        "cells": [_cell(cell, steps) for cell in saved["cells"]],
        "metrics": _SCALES,
        "compare": {name: saved[name] for name in ("test", "level", "resamples")},
        "against": [saved["against"], *saved["further_against"]],
    }
    return TypeAdapter(Plan).validate_python(saved | changed)


def released_tables(store: Store) -> Released:
    """Writes nothing. The table that ran last comes last."""
    last, tables = store.header().get("plan"), []
    names = sorted(
        (name for name in store.storage.sizes("store/plans") if name.endswith(".json")),
        key=lambda name: (name == last, name),
    )
    for number, name in enumerate(names, 1):
        if not (saved := store.read_json(f"store/plans/{name}")):
            raise Damaged(f"{store.storage.address}/store/plans/{name} is cut short. Delete it to open the rest.")
        record, shards = _record(store, saved["steps"])
        started = max((manifest.started for manifest in record.manifests.values()), default=0)
        tables.append(Table(number, started, _plan(saved), record, shards))
    return Released(tables, len(tables) if last in names else None)


def _content(found: str) -> Ref[Any]:
    """Stands for an input by its digest, which is all of it that a key holds."""
    return Ref(found, Output)


def _as_parse(entry: Entry) -> Step[Any] | None:
    settings, text = entry.manifest.settings, _content(entry.manifest.consumed["text"])
    return Parse(text=text, parser=settings["parser"], parser_version=settings["version"], heads=settings["heads"])


def _as_training(entry: Entry) -> Step[Any] | None:
    """None if it started from a pre-training, or if its output layer was made partly from dev text."""
    manifest = entry.manifest
    settings, inputs = manifest.settings, {name: _content(found) for name, found in manifest.consumed.items()}
    by_default = settings["settings"]["recipe"] == "fast" and len(settings["taggings"]) == 1
    pieces = settings["settings"]["output_pieces"] or ("targets" if by_default else "all")
    if "pretrained" in inputs or pieces != "all":
        return None

    def pairs(split: str, direction: str) -> Pairs:
        source, target = languages_of(direction)
        sides = inputs[f"{split} {direction} {source}"], inputs[f"{split} {direction} {target}"]
        return Pairs(source, target, *sides, inputs.get(f"{split} {direction} keep"))

    features = json.loads(entry.path("model.json").read_bytes()).get("features")
    family = TypeAdapter(Native).validate_python(
        settings | {"vocabulary": inputs["vocabulary"].id, "features": features}
    )
    data, dev = ([pairs(split, direction) for direction in settings["directions"][split]] for split in ("train", "dev"))
    regimen = Prescription(values=asdict(Regimen(**manifest.info["regimen"]))).file_content
    files = {"regimen.json": {"bytes": len(regimen), "sha256": sha256(regimen).hexdigest()}}
    lesson = Lesson(data, dev, settings["temperature"], settings["seed"])
    return Train(family=family, lesson=lesson, regimen=_content(digest(files)))


_CARRIED: dict[tuple[str, int], Callable[[Entry], Step[Any] | None]] = {
    ("parse", 1): _as_parse,
    ("train", 2): _as_training,
}
"""By kind, for as long as today's step has this version."""


def _carry(store: Store, entry: Entry, step: Step[Any]) -> str:
    contents = [ref.id for ref in step.inputs]
    key, manifest = key_of(step.recipe, contents), entry.manifest
    folder = f"{place_of(step.kind, key)}/{manifest.attempt}"
    if not store.whole_entry(step.kind, key):
        store.storage.remove(folder)
        (store.out / folder).mkdir(parents=True)
        for name in entry.names:
            link_or_copy(entry.path(name), store.out / folder / name)
            store.storage.send(f"{folder}/{name}")
        if log := store.storage.read(f"{place_of(entry.kind, entry.key)}/log.txt"):
            store.storage.write(f"{place_of(step.kind, key)}/log.txt", log)
        ((_, facts),) = _facts(step.kind, manifest)
        store.publish(step.kind, key, replace(manifest, info=facts, settings=step.settings, consumed=contents))
    return key


def _carry_all(store: Store) -> dict[tuple[str, str], str]:
    """The new key of each step that has one."""
    carried = {}
    for (kind, version), as_step in _CARRIED.items():
        for name in store.storage.sizes(f"store/{kind}"):
            key = name.partition("/")[0]
            if not re.fullmatch(r"\w+/manifest\.json", name) or store.manifest(kind, key):
                continue
            if not (manifest := _manifest(store, kind, key)) or manifest.version != version:
                continue
            entry = Entry(kind, key, manifest, store.storage)
            with suppress(Damaged):
                if entry.whole and (step := as_step(entry)) and step.version == version:
                    carried[kind, key] = _carry(store, entry, step)
    return carried


def migrate(store: Store) -> tuple[list[Table], Json]:
    """The tables, and what the header is to say. Nothing that is there is changed."""
    (tables, shown), carried = released_tables(store), _carry_all(store)
    for table in tables:
        steps = [(table.plan.nodes[step_id].kind, key) for step_id, key in table.record.keys.items()]
        table.also_needs.extend([(step[0], carried[step]) for step in (*steps, *table.also_needs) if step in carried])
    written = store.storage.read("results.json") if shown else None
    return tables, {"tables": len(tables), "shown": shown, "results": [sha256(written).hexdigest()] if written else []}
