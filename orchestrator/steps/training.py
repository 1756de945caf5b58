"""Steps that run a model."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ...datasets.ragged import Ragged
from ...datasets.settings import TypologySettings
from ...datasets.text import write_lines
from ...datasets.vocabulary import Vocabulary
from ...models import training
from ...models.model_folder import load_weights, save_model
from ...models.regimen import Regimen, regimen, shortened
from ...models.settings import Architecture, DecodingSettings, PretrainingSettings, Recipe, TrainingSettings
from ...models.transformer import Transformer
from ...models.translator import Translator
from ...objectives.example import Example
from ...objectives.mixture import Monotext, PretrainingBatches
from ...objectives.tags import Taggings, choose_tagging
from ...objectives.translation import Bitext, TranslationBatches, tag_ids
from ..planning.tasks import languages_of
from .job import Info, Job
from .search import winning_settings


def _use_granted_cores(job: Job) -> None:
    threadpool_limits(job.machine.threads, "blas")
    torch.set_num_threads(job.machine.threads)


def _new_model(
    job: Job,
    architecture: Architecture,
    vocabulary: Vocabulary,
    typology: dict[str, list[int]],
    writes: list[int] | None,
    seed: int,
) -> Transformer:
    _use_granted_cores(job)
    torch.manual_seed(seed)
    model = Transformer(architecture, vocabulary, typology, writes)
    if "pretrained" in job.inputs:  # which has all the weights but Typ-insert's
        model.load_state_dict(model.state_dict() | load_weights(job.inputs["pretrained"]))
    return model.to(job.machine.device)


def _kept_lines(job: Job, name: str) -> np.ndarray:
    return np.flatnonzero(job.mask(name)).astype(np.int32)


def _fit(
    job: Job,
    model: Transformer,
    examples: Callable[[int], Sequence[Example]],
    dev: Sequence[Example],
    plan: Regimen,
    seed: int,
    counters: Mapping[str, Counter[str]] | None = None,
) -> Info:
    def report(point: dict[str, float], last_step: int) -> None:
        values = "  ".join(f"{name} {value:.4g}" for name, value in point.items() if name != "step")
        job.log(f"step {point['step']}/{last_step}  {values}")
        job.progress(point["step"] / last_step)

    job.log(f"{plan} on {job.machine}")
    outcome = training.train(model, examples, dev, plan, seed, report, job.attempt, counters, job.machine.execution)
    job.log(f"kept the weights of step {outcome.best_step}")
    return asdict(outcome) | {"regimen": asdict(plan)}


def pretrain(
    job: Job,
    architecture: Architecture,
    recipe: Recipe,
    settings: PretrainingSettings,
    objectives: dict[str, list[str]],
    plugins: dict[str, str] | None = None,
) -> Info:
    model = _new_model(job, architecture, Vocabulary.load(job.inputs["vocabulary"]), {}, None, settings.seed)
    texts = []
    for language, names in sorted(objectives.items()):
        bunsetsu = job.inputs.get(f"{language} bunsetsu")
        lines = _kept_lines(job, f"{language} keep")
        texts.append(Monotext(language, Ragged(job.inputs[language]), bunsetsu and Ragged(bunsetsu), lines, names))
    tokens = sum(int(text.tokens.lengths(text.lines).sum()) for text in texts)
    plan = regimen(settings, recipe, architecture.width, tokens)
    batches = PretrainingBatches(texts, model.vocabulary, settings, plan.batch_tokens, settings.seed, plugins)
    info = _fit(job, model, batches, [], plan, settings.seed, batches.seen)
    if job.attempt:
        save_model(job.out, model, {})
    for name, counts in batches.seen.items():
        job.log(f"{name}: " + ", ".join(f"{count:,} {what.replace('_', ' ')}" for what, count in counts.items()))
    return info | {"seen": batches.seen}


def train(
    job: Job,
    architecture: Architecture,
    settings: TrainingSettings,
    directions: dict[str, list[str]],
    temperature: float,
    taggings: Taggings,
    typology: dict[str, list[int]],
    seed: int,
    features: TypologySettings | None = None,
    share: float = 1,
) -> Info:
    """Inputs: `SPLIT DIRECTION LANGUAGE` for the `directions` of train and dev, and `train DIRECTION keep`.

    A search's candidate trains for a `share` of the steps, and its winner is the input `tuned`.
    """
    if "tuned" in job.inputs:
        settings = replace(settings, **winning_settings(job.inputs["tuned"]))
    vocabulary = Vocabulary.load(job.inputs["vocabulary"])

    def bitext(split: str, direction: str) -> Bitext:
        languages = languages_of(direction)
        source, target = (Ragged(job.inputs[f"{split} {direction} {language}"]) for language in languages)
        lines = _kept_lines(job, f"train {direction} keep") if split == "train" else np.arange(len(source))
        return Bitext(source, target, lines, *tag_ids(choose_tagging(taggings, *languages), vocabulary))

    bitexts = {direction: bitext("train", direction) for direction in directions["train"]}
    dev_texts = [bitext("dev", direction) for direction in directions["dev"]]
    dev = [text.example(line) for text in dev_texts for line in text.lines]
    writes = np.load(job.inputs["writes"] / "pieces.npy").tolist() if "writes" in job.inputs else None
    model = _new_model(job, architecture, vocabulary, typology, writes, seed)
    tokens = sum(int(text.stream().tokens.sum()) for text in bitexts.values())
    plan = shortened(regimen(settings, settings.recipe, architecture.width, tokens), share)
    batches = TranslationBatches(list(bitexts.values()), plan.batch_tokens, seed, temperature)
    info = _fit(job, model, batches, dev, plan, seed)
    save_model(job.out, model, taggings, features)
    return info | {"pairs": {direction: len(text.lines) for direction, text in bitexts.items()}}


def translate(job: Job, direction: str, settings: DecodingSettings) -> Info:
    _use_granted_cores(job)
    source, target = languages_of(direction)
    translator = Translator(job.inputs["model"], settings, job.machine.device, job.machine.execution.fast)
    write_lines(job.out / "hypotheses.txt", translator.translate(job.lines("source"), target, source, job.progress))
    return {}
