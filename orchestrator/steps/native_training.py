"""Trains and loads mtsweep's own Transformer. Only workers import this."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

from ...models import training
from ...models.counted_start import count_embeddings
from ...models.mbr import Utility
from ...models.model_folder import load_weights, save_model
from ...models.regimen import Regimen
from ...models.settings import DecodingSettings
from ...models.transformer import Transformer
from ...models.translator import Translator
from ...objectives.example import Example
from ...objectives.mixture import Monotext, PretrainingBatches
from ...objectives.tags import choose_tagging
from ...objectives.translation import Bitext, TranslationBatches, tag_ids
from ..graph.job import Job, Machine
from ..graph.outputs import Ref
from .family import Lesson, Model, Pairs
from .native import Native
from .outputs import kept_lines
from .training import Pretrain


def _use_granted_cores(machine: Machine) -> None:
    threadpool_limits(machine.threads, "blas")
    torch.set_num_threads(machine.threads)


def _new_model(job: Job, family: Native, start: Ref[Model] | None, seed: int) -> Transformer:
    _use_granted_cores(job.machine)
    torch.manual_seed(seed)
    writes = job[family.writes].pieces() if family.writes else None
    model = Transformer(family.architecture, job[family.vocabulary].vocabulary(), family.typology, writes)
    if start:  # which has all the weights but Typ-insert's
        model.load_state_dict(model.state_dict() | load_weights(job[start].files.folder))
    return model


def _fit(
    job: Job,
    model: Transformer,
    examples: Callable[[int], Sequence[Example]],
    dev: Sequence[Example],
    regimen: Regimen,
    seed: int,
    counters: Mapping[str, Counter[str]] | None = None,
) -> Model:
    def report(point: dict[str, float], last_step: int) -> None:
        values = "  ".join(f"{name} {value:.4g}" for name, value in point.items() if name != "step")
        job.log(f"step {point['step']}/{last_step}  {values}")
        job.progress(point["step"] / last_step)

    job.log(f"{regimen} on {job.machine}")
    model.to(job.machine.device)
    ended = training.train(model, examples, dev, regimen, seed, report, job.workspace, counters, job.machine.execution)
    job.log(f"kept the weights of step {ended.best_step}")
    return Model(steps=ended.steps, best_step=ended.best_step, curve=ended.curve, regimen=asdict(regimen))


def pretrain(job: Job, step: Pretrain, regimen: Regimen) -> Model:
    model = _new_model(job, step.family, None, step.seed)
    texts = [
        Monotext(
            text.language,
            job[text.tokens.text].ragged(),
            job[text.bunsetsu].ragged() if text.bunsetsu else None,
            kept_lines(job, text.tokens),
            text.objectives,
        )
        for text in step.texts
    ]
    batches = PretrainingBatches(texts, model.vocabulary, step.noise, regimen.batch_tokens, step.seed, step.plugins)
    made = _fit(job, model, batches, [], regimen, step.seed, batches.seen)
    if job.workspace:
        save_model(job.out, model, {})
    for name, counts in batches.seen.items():
        job.log(f"{name}: " + ", ".join(f"{count:,} {what.replace('_', ' ')}" for what, count in counts.items()))
    return replace(made, seen=batches.seen)


def train(job: Job, family: Native, lesson: Lesson, regimen: Regimen) -> Model:
    model = _new_model(job, family, lesson.start, lesson.seed)

    def bitext(pairs: Pairs) -> Bitext:
        tagging = choose_tagging(family.taggings, pairs.source_language, pairs.target_language)
        source, target = job[pairs.source].ragged(), job[pairs.target].ragged()
        return Bitext(source, target, kept_lines(job, pairs.targets), *tag_ids(tagging, model.vocabulary))

    bitexts = list(map(bitext, lesson.data))
    if family.counted:
        count_embeddings(model, bitexts, lesson.seed)
    dev = [text.example(line) for text in map(bitext, lesson.dev) for line in text.lines]
    batches = TranslationBatches(bitexts, regimen.batch_tokens, lesson.seed, lesson.temperature)
    made = _fit(job, model, batches, dev, regimen, lesson.seed)
    save_model(job.out, model, family.taggings, family.features)
    counts = Counter[str]()
    for pairs, text in zip(lesson.data, bitexts, strict=True):
        counts[pairs.direction] += len(text.lines)
    return replace(made, pairs=counts)


def load(folder: Path, decoding: DecodingSettings, machine: Machine, utility: Utility | None) -> Translator:
    _use_granted_cores(machine)
    return Translator(folder, decoding, machine.device, utility=utility)
