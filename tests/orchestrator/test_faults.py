"""A training that is cut off goes on from its checkpoint, to the same weights."""

import itertools
import shutil

import pytest
from fault_injection import inject
from sweeps import stored, unstarted

from mtsweep.orchestrator.graph.job import Machine
from mtsweep.orchestrator.graph.step import Place
from mtsweep.orchestrator.running.scheduler import Scheduler
from mtsweep.orchestrator.running.tasks import perform
from mtsweep.orchestrator.store.attempt import Attempt

CHANGES = {
    "sweep.pretrain": "JASS",
    "pretraining": {"max_steps": 14, "batch_tokens": 100, "dropout": 0.1},
    "training": {"max_steps": 60, "batch_tokens": 100, "dropout": 0.1, "validate_every": 3, "patience": 1},
}


class Killed(BaseException):
    pass


def trainings(state):
    entries = [stored(state, step) for step in (state.plan.cells[0].pretraining, state.plan.cells[0].training)]
    return [(entry.content(), entry.manifest.info) for entry in entries]


@pytest.mark.parametrize(("recipe", "damage"), [("fast", None), ("paper", None), ("fast", "cut"), ("fast", "bit")])
def test_a_training_that_keeps_dying_ends_as_an_undisturbed_one(run_here, monkeypatch, recipe, damage):
    changes = CHANGES | {"training.recipe": recipe, "training.learning_rate": 0.3 if recipe == "fast" else 0.1}
    state, _ = run_here(changes)
    undisturbed, out = trainings(state), state.store.out
    assert undisturbed[1][1]["steps"] < 60  # so that the state of early stopping matters
    for kind in ("pretrain", "train", "tables"):
        shutil.rmtree(out / "store" / kind)

    calls = itertools.count(1)

    def due(_):
        """A checkpoint every second step, and death a step after every second one."""
        if (call := next(calls) % 5) == 0:
            raise Killed
        return call % 2 == 0

    with monkeypatch.context() as patch:
        patch.setattr(Attempt, "checkpoint_due", due)
        for deaths in range(40):
            try:
                state, _ = run_here(changes)
                break
            except Killed:
                for path in out.glob("store/*/*/checkpoint.npz") if damage and deaths == 1 else ():
                    saved = path.read_bytes()
                    path.write_bytes(saved[:-99] if damage == "cut" else saved[:999] + b"!!" + saved[1001:])
    assert 4 < deaths < 39
    assert trainings(state) == undisturbed
    assert stored(state, state.plan.cells[0].training).manifest.resumed_from[0]["threads"] == 1
    assert not list(out.glob("store/*/*/checkpoint.npz"))


@pytest.mark.parametrize("saves_checkpoints", [True, False])
def test_a_worker_that_outlives_its_run_stops_and_blames_nothing(run_here, planned, monkeypatch, saves_checkpoints):
    run_here()
    sweep, steps = planned({"training.max_steps": 200, "training.validate_every": 5}), []
    training = sweep.plan.cells[0].training

    def due(_):
        steps.append(len(steps))
        with sweep.store.writing():  # as the end of its run, or the start of the next
            return saves_checkpoints

    def orphaned(scheduler):
        (failure,) = perform(scheduler.take(Place.TRIAL), sweep.store, Machine()).values()
        assert "has been removed" in failure.cause

    monkeypatch.setattr(Attempt, "checkpoint_due", due)
    Scheduler(sweep.graph, sweep.store, orphaned).run([training])
    assert len(steps) == (1 if saves_checkpoints else 4)
    assert unstarted(sweep).status([training]) == "missing"
    assert not sweep.store.running()


def test_a_few_random_kills_lose_nothing(short_folder):
    assert inject(short_folder, kills=3, seed=1).total() == 3
