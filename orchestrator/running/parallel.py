"""Runs one pre-training on several workers, through Ray Train."""

import logging
import threading
from dataclasses import replace

import ray.train
from ray.train.torch import TorchTrainer

from ..plan import Step
from ..state import State
from .deaths import RETRIES
from .execution import assist
from .tuning import Tuning, Worker


def _on_each_worker(worker: Worker, step: Step) -> None:
    """A failure is raised, so that Ray Train stops the ranks that are waiting for this one."""
    context, state = ray.train.get_context(), State(worker.plan, worker.store)
    execution = replace(worker.machine.execution, rank=context.get_world_rank(), world_size=context.get_world_size())
    machine = replace(worker.machine, execution=execution)
    if problem := worker.unfit():
        raise OSError(problem)
    if execution.rank:
        assist(state, step, machine)
    elif failure := replace(worker, machine=machine).execute(state, step):
        raise RuntimeError(failure.cause)


def run_in_parallel(tuning: Tuning, step: Step) -> None:
    worker, wanted, state = tuning.worker, tuning.wanted, tuning.state
    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    trainer = TorchTrainer(
        lambda: _on_each_worker(worker, step),
        scaling_config=ray.train.ScalingConfig(
            num_workers=wanted.pretraining_workers,
            use_gpu=worker.machine.device == "cuda",
            resources_per_worker={"CPU": wanted.cpus},
        ),
        run_config=ray.train.RunConfig(
            storage_path=str(tuning.scratch / "train"), failure_config=ray.train.FailureConfig(max_failures=RETRIES)
        ),
    )
    causes = []

    def fit() -> None:
        try:
            trainer.fit()
        except Exception as error:
            causes.append(str(error).strip().splitlines()[-1])

    # On the main thread, Ray Train would take over Ctrl-C and exit with status 0.
    (thread := threading.Thread(target=fit, daemon=True)).start()
    while thread.is_alive():
        thread.join(0.5)
        tuning.tick()
    if not causes:
        state.wait_for(step)
    elif not state.store.failure(step.kind, str(state.key(step))):
        state.set_failure(step, causes[0])
