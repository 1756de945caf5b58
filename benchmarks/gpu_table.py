"""The GPU benchmark's sizes, the order of its pieces, and its rows."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gpu_checks
import gpu_timings
import torch
from bench import Bench, Row
from gpu_operations import operations
from gpu_peer import NAME
from gpu_text import prepared
from gpu_trials import Trial

from mtsweep.models.fast_check import LIMITS
from mtsweep.models.settings import ModelSettings

TOY = ModelSettings(encoder_layers=1, decoder_layers=1, width=32, feed_forward=64, heads=2)


@dataclass(frozen=True)
class Sizes:
    model: ModelSettings = ModelSettings("base", norm="pre")
    pieces: int = 8000
    pairs: int | None = None
    test_pairs: int | None = None
    check_model: ModelSettings = ModelSettings("tiny")
    check_steps: int = 900
    check_tokens: int = 900
    large_batch: int = 25_000
    small_batch: int = 4000
    timed_steps: int = 150
    peer_steps: int = 4000
    budgets: tuple[int, ...] = (250, 500, 1000, 2000, 4000)
    """The steps of the trainings that try in turn to reach the peer's BLEU."""
    trials: int = 8
    trial_steps: int = 200
    trial_tokens: int = 512


REHEARSAL = Sizes(TOY, 1500, 200, 3, TOY, 3, 60, 200, 100, 3, 4, (2, 4), 2, 2, 50)


class Table:
    """On a CPU it is a rehearsal: toy sizes, which learn nothing, so the BLEU check decides nothing."""

    def __init__(self, bench: Bench, device: torch.device) -> None:
        self._bench, self._real = bench, device.type == "cuda"
        self._sizes = sizes = Sizes() if self._real else REHEARSAL
        self._trial = Trial("peer", device, sizes.model, "paper", sizes.timed_steps, sizes.small_batch)
        self._tatoeba, self._kyoto = (
            partial(prepared, bench, corpus, sizes.pieces, sizes.pairs, sizes.test_pairs)
            for corpus in ("tatoeba-ja-en", "kyoto-wiki-ja-en")
        )
        self.failed: list[str] = []

    def _piece(self, name: str, measure: Callable[[], Any]) -> Any:
        return self._bench.kept(name, lambda _: measure())

    def rows(self, paths: list[str]) -> Iterator[Row]:
        """Only the paths that pass every check are timed."""
        for check in (self._errors, self._learning):
            yield from self._of_each(check, paths)
            paths = [path for path in paths if path not in self.failed]
        for measure in (self._operations, self._throughput, self._quality, self._packing):
            yield from self._of_each(measure, paths)

    def _of_each(self, rows: Callable[[Trial], Iterator[Row]], paths: list[str]) -> Iterator[Row]:
        """An error costs only its own rows."""
        for path in paths:
            try:
                yield from rows(replace(self._trial, path=path))
            except Exception as error:
                traceback.print_exc()
                what = f"measuring {rows.__name__.strip('_')}"
                yield self._verdict(path, what, type(error).__name__, "", "", passed=False)

    def _verdict(self, path: str, what: str, ours: str, theirs: str, limit: str, passed: bool) -> Row:
        if not passed:
            self.failed.append(path)
        return Row(f"{path}, check: {what}", ours, theirs, "passed" if passed else "FAILED", limit)

    def _errors(self, trial: Trial) -> Iterator[Row]:
        if trial.path == "plain":
            error = self._piece("errors/confident", partial(gpu_checks.confident_error, trial.device))
            limit, what = gpu_checks.CONFIDENT_LIMIT, "a confident model's gradient's error"
            yield self._verdict(trial.path, what, f"{error:.2g}", "", f"{limit}", error <= limit)
        for recipe in ("fast", "paper"):
            yield from self._errors_of_recipe(replace(trial, recipe=recipe, batch_tokens=self._sizes.check_tokens))

    def _errors_of_recipe(self, trial: Trial) -> Iterator[Row]:
        path, recipe = trial.path, trial.recipe
        if path == "fast":
            check = self._piece(f"itself/{recipe}", lambda: gpu_checks.self_check(trial, self._kyoto()))
            found = check["obstacle"] or f"{check['seconds']:.0f} s with compiling"
            yield self._verdict(path, f"its check of itself, {recipe} recipe", found, "", "", not check["obstacle"])
            if check["obstacle"]:
                return
        errors = self._piece(f"errors/{path}.{recipe}", lambda: gpu_checks.errors(trial, self._kyoto()))
        for name, limit in LIMITS.items():
            what = f"{name}'s error, {recipe} recipe"
            yield self._verdict(path, what, f"{errors[name]:.2g}", "", f"{limit}", errors[name] <= limit)

    def _learning(self, trial: Trial) -> Iterator[Row]:
        sizes = self._sizes
        trial = Trial(trial.path, trial.device, sizes.check_model, "fast", sizes.check_steps, sizes.check_tokens, 0.0)
        ours = self._piece(f"bleu/{trial.path}", lambda: gpu_checks.bleu(trial, self._tatoeba()))
        cpu = self._piece("bleu/cpu", lambda: gpu_checks.bleu(gpu_checks.on_cpu(trial), self._tatoeba()))
        passed = not self._real or (cpu >= gpu_checks.LEAST_BLEU and abs(ours - cpu) <= gpu_checks.BLEU_GAP)
        limit = f"within {gpu_checks.BLEU_GAP}"
        yield self._verdict(trial.path, "BLEU of a short training", f"{ours:.1f}", f"CPU {cpu:.1f}", limit, passed)

    def _operations(self, trial: Trial) -> Iterator[Row]:
        def count() -> Any:
            text = self._kyoto()
            return operations(self._sizes.check_model, text.vocabulary, text.batches(100)(0), trial.device)

        if trial.path == "plain":
            counts = self._piece("operations", count)
            ours, theirs = counts["fast"]["all"], counts[NAME]["all"]
            yield Row("plain: operations a step", f"{ours:,}", f"{theirs:,}", f"{ours / theirs:.2f}x", "under 1x")

    def _timed(self, timing: Callable[..., dict[str, float]], trial: Trial) -> dict[str, float]:
        name = f"{timing.__name__}/{trial.path}.{trial.batch_tokens}.{trial.steps}"
        return self._piece(name, lambda: timing(trial, self._kyoto()))

    def _throughput(self, trial: Trial) -> Iterator[Row]:
        for tokens, target in ((self._sizes.large_batch, "2x"), (self._sizes.small_batch, "3x")):
            ours, theirs = (
                self._timed(gpu_timings.throughput, replace(trial, path=path, batch_tokens=tokens))
                for path in (trial.path, "peer")
            )
            rates = f"{ours['rate']:,.0f}", f"{theirs['rate']:,.0f}", f"{ours['rate'] / theirs['rate']:.2f}x"
            what = f"{trial.path}, {tokens:,}-token batches"
            yield Row(f"{what}: target tokens/s", *rates, target)
            memory = f"{ours['reserved'] / 2**30:.1f}, estimated {ours['estimated'] / 2**30:.1f}"
            yield Row(f"{what}: GiB reserved", memory, f"{theirs['reserved'] / 2**30:.1f}")

    def _quality(self, trial: Trial) -> Iterator[Row]:
        theirs = self._timed(gpu_timings.quality, replace(trial, path="peer", steps=self._sizes.peer_steps))
        for steps in self._sizes.budgets:
            ours = self._timed(gpu_timings.quality, replace(trial, recipe="fast", steps=steps))
            if ours["bleu"] >= theirs["bleu"]:
                break
        runs = ours, theirs
        times = (f"{run['seconds']:.0f} s, BLEU {run['bleu']:.1f}, {run['steps']} steps" for run in runs)
        ratio = f"{theirs['seconds'] / ours['seconds']:.1f}x" if ours["bleu"] >= theirs["bleu"] else "not reached"
        yield Row(f"{trial.path}: time to the peer's BLEU", *times, ratio, "5x")
        rates = (f"{run['sentences_per_second']:,.0f} of {run['output_tokens']:.0f} tokens" for run in runs)
        ratio = f"{ours['sentences_per_second'] / theirs['sentences_per_second']:.2f}x"
        yield Row(f"{trial.path}: beam-5 sentences/s", *rates, ratio, "2x")

    def _packing(self, trial: Trial) -> Iterator[Row]:
        sizes = self._sizes
        trial = replace(trial, recipe="fast", steps=sizes.trial_steps, batch_tokens=sizes.trial_tokens, pairs=3000)
        run = self._piece(f"packing/{trial.path}", lambda: gpu_timings.packing(trial, self._kyoto, sizes.trials))
        times = f"{run['packed']:.1f} s", f"in turn {run['in_turn']:.1f} s", f"{run['in_turn'] / run['packed']:.2f}x"
        yield Row(f"{trial.path}: {sizes.trials} trainings on 3K pairs, packed", *times, "3x")
