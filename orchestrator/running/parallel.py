"""Runs one training on several workers, through Ray Train."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace

import ray.train
from ray.train.torch import TorchTrainer

from ..graph.job import Failure
from .scheduler import Scheduler
from .tasks import Task, assist
from .trials import Trials, Worker

_FAILED = "the step failed: "


def _on_each_worker(worker: Worker, task: Task) -> None:
    """A failure is raised, so that Ray Train stops the ranks that are waiting for this one."""
    context = ray.train.get_context()
    execution = replace(worker.machine.execution, rank=context.get_world_rank(), world_size=context.get_world_size())
    machine = replace(worker.machine, execution=execution)
    if problem := worker.unfit():
        raise OSError(problem)
    if execution.rank:
        return assist(task, worker.store, machine)
    (outcome,) = replace(worker, machine=machine).perform(task).values()
    if isinstance(outcome, Failure):
        raise RuntimeError(f"{_FAILED}{outcome.cause}")


def run_in_parallel(trials: Trials, scheduler: Scheduler, task: Task, meanwhile: Callable[[], None]) -> None:
    worker, wanted, (step,) = trials.worker, trials.wanted, task.steps
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    trainer = TorchTrainer(
        lambda: _on_each_worker(worker, task),
        scaling_config=ray.train.ScalingConfig(
            num_workers=wanted.pretraining_workers,
            use_gpu=worker.machine.device == "cuda",
            resources_per_worker={"CPU": wanted.cpus},
        ),
        run_config=ray.train.RunConfig(storage_path=str(trials.scratch / "train")),
    )
    errors: list[str] = []

    def fit() -> None:
        try:
            trainer.fit()
        except Exception as error:
            errors.extend(str(error).strip().splitlines() or [type(error).__name__])

    # On the main thread, Ray Train would take over Ctrl-C and exit with status 0.
    (thread := threading.Thread(target=fit, daemon=True)).start()
    while thread.is_alive():
        thread.join(0.5)
        meanwhile()
    if causes := [line.partition(_FAILED)[2] for line in errors if _FAILED in line]:
        scheduler.finish(task, {step.ref.id: Failure(causes[-1])})
    elif errors:
        scheduler.lose(task, errors[-1])
    else:
        scheduler.finish(task, {step.ref.id: str(scheduler.state.key(step.ref.id))})
