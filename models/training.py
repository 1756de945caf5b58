"""The training loop, for pre-training and translation alike."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import torch

from ..objectives.example import Example
from .checkpoint import Progress
from .cost import VALIDATION_TOKENS
from .execution import Checkpoints, Execution
from .gradients import Gradients
from .loss import loss_and_hits
from .optimisers import optimisers
from .packing import Batch, batches_of
from .prefetch import Prefetcher
from .ranks import Ranks
from .regimen import Regimen
from .schedule import Schedule
from .transformer import Transformer
from .updates import Updates

LOG_EVERY = 50


class Diverged(Exception):
    """The loss or the weights are no longer finite."""


@dataclass(frozen=True)
class Outcome:
    steps: int
    best_step: int
    curve: list[dict[str, float]]
    """Points with `step`, `train_loss` and `learning_rate`; validations add `dev_loss` and `dev_accuracy`."""


@torch.no_grad()
def validate(model: Transformer, batches: Sequence[Batch]) -> dict[str, float]:
    model.eval()
    weight = model.output_weight()
    sums = [loss_and_hits(model(batch), weight, model.columns(batch.target)) for batch in batches]
    model.train()
    loss, accuracy = (torch.stack(sums).sum(0) / sum(len(batch.target) for batch in batches)).tolist()
    return {"dev_loss": loss, "dev_accuracy": 100 * accuracy}


def _judge(now: Progress, point: dict[str, float], regimen: Regimen) -> None:
    """Acts on a point of the curve: stops if training has diverged, and keeps the weights if they are the best."""
    largest = torch.nn.utils.get_total_norm([weight.detach() for weight in now.model.parameters()], math.inf)
    if not (all(map(math.isfinite, point.values())) and largest.isfinite()):
        raise Diverged(f"training diverged by step {now.step}: lower the learning rate")
    if "dev_loss" in point:
        quality = point["dev_accuracy"] if regimen.select_by == "accuracy" else -point["dev_loss"]
        if quality >= now.best_quality and now.schedule.may_keep(now.step):
            now.best_quality, now.best_step = quality, now.step
            now.best_weights = {name: weight.clone() for name, weight in now.model.state_dict().items()}
        now.schedule.observe(now.step, quality)
    now.curve.append(point)


def train(
    model: Transformer,
    examples: Callable[[int], Sequence[Example]],
    dev: Sequence[Example],
    regimen: Regimen,
    seed: int,
    report: Callable[[dict[str, float], int], None],
    checkpoints: Checkpoints | None = None,
    counters: Mapping[str, Counter[str]] | None = None,
    execution: Execution | None = None,
) -> Outcome:
    """Leaves `model` with its best weights on `dev`, or its last if `dev` is empty.

    `examples` gives the batch of a step, counted from 0. `report` gets each point of the curve, and the step at
    which training is expected to end. `counters` are those that `examples` keeps, and go into checkpoints.
    Of several ranks, only the first validates, reports and uses `checkpoints`; all end with the same weights.
    """
    execution = execution or Execution()
    ranks, parameters = Ranks(execution.rank, execution.world_size), list(model.parameters())
    ranks.copy_first(parameters)
    checkpoints = checkpoints if ranks.first else None
    log = checkpoints.log if checkpoints else lambda message: None
    gradients = Gradients(model, regimen.label_smoothing, execution, log)
    dev_batches = batches_of(dev if ranks.first else [], VALIDATION_TOKENS, model.device, gradients.dtype)
    steppers = optimisers(model, regimen.recipe, regimen.learning_rate, gradients.dtype, regimen.adam_share)
    schedule = Schedule(regimen)
    now = Progress(model, steppers, schedule, counters or {})
    if saved := ranks.from_first(checkpoints.load_checkpoint() if checkpoints else None):
        now.restore(saved)
        log(f"resumed from step {now.step}")
    update = Updates(parameters, steppers, clip=regimen.recipe == "fast", record=gradients.in_place)
    model.set_dropout(regimen.dropout)
    model.train()
    prefetch = model.device.type == "cuda" if execution.prefetch is None else execution.prefetch
    rank_stream, due = (execution.rank,) if execution.rank else (), False
    with closing(Prefetcher(lambda step: gradients.share(examples(step)))) as shares:
        while now.step < schedule.last_step:
            # `counters` must not run ahead of a checkpoint, nor of a validation, after which training may end.
            if checkpoints and now.step and (due := due or checkpoints.checkpoint_due()) and not shares.ahead:
                checkpoints.save_checkpoint(now.as_arrays())
                due = False
            share = shares.take(now.step, go_ahead=prefetch and not due and not schedule.validates(now.step + 1))
            step = now.step = now.step + 1
            loss = gradients.accumulate(share, hash((seed, step, *rank_stream)) % 2**32)
            now.losses.append(ranks.add_up(parameters, loss))
            update(rate := schedule.rate(step), gradients.in_place)
            if step % LOG_EVERY and not schedule.validates(step):
                continue

            point = {
                "step": step,
                "train_loss": torch.stack(now.losses).mean().item(),
                "learning_rate": regimen.learning_rate * rate,
            }
            now.losses.clear()
            if dev_batches and schedule.validates(step):
                point |= validate(model, dev_batches)
            _judge(now, ranks.from_first(point), regimen)
            if ranks.first:
                report(point, schedule.last_step)
    if now.best_weights:
        model.load_state_dict(now.best_weights)
    return Outcome(now.step, now.best_step or now.step, now.curve)
