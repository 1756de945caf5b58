"""A `search` block, on real Ray Tune."""

import json
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import background, wait_for
from ray.tune.schedulers import ASHAScheduler
from sweeps import shown

from mtsweep.datasets.errors import InputError
from mtsweep.orchestrator import api
from mtsweep.orchestrator.spec.search_space import REDUCTION
from mtsweep.orchestrator.steps.search import Search
from mtsweep.orchestrator.steps.successive_halving import goes_on

RATE = "training.learning_rate"


def options(changes):
    return [word for name, value in changes.items() for word in ("--set", f"{name}={json.dumps(value)}")]


def manifests(out):
    return {path: path.read_bytes() for path in out.glob("store/train/*/manifest.json")}


def test_each_group_gets_its_winner_and_an_interruption_loses_no_trial(spec, program, mtsweep):
    changes = {
        "training.max_steps": 54,
        "training.select_by": "accuracy",
        "sweep.size": [50, 100],
        "decoding.beam": 1,
        "search": {"space": {RATE: [1e-5, 1e-4, 0.02, 1e30], "training.dropout": [0, 0.9]}, "candidates": 99},
        "search.per": "pretrain",
        "search.on": {"size": 100},
    }
    command = ["run", spec, "--out", out := spec.with_name("out"), "--cpus", 1, *options(changes)]
    with background(program, *command, stderr=subprocess.PIPE) as run:
        wait_for(lambda: len(manifests(out)) > 4 or run.poll() is not None)
        assert run.poll() is None, run.stderr.read()
        os.killpg(run.pid, signal.SIGINT)
        run.communicate(timeout=240)
    before = manifests(out)
    printed = mtsweep(*command).stdout
    assert before.items() < manifests(out).items()

    state = shown(out)
    searches = state.plan.all(Search)
    assert list(map(state.plan.label, searches)) == ["pretrain=none size=100", "pretrain=MASS size=100"]
    scored = stopped = 0
    for search in searches:
        tuned = state[search]
        assert tuned.winner == {"learning_rate": 0.02, "dropout": 0}
        assert len({tuple(tried["values"]) for tried in tuned.candidates}) == len(tuned.candidates) == 8
        assert [tried["scores"] for tried in tuned.candidates if tried["values"][0] == 1e30] == [[None]] * 2
        stopped += sum(tried["scores"][-1] is not None and len(tried["scores"]) < 3 for tried in tuned.candidates)
        scored += sum(score is not None for tried in tuned.candidates for score in tried["scores"])
        assert not any("test" in state.nodes[parent].label for parent in state.nodes[search.id].parents)
    assert stopped
    assert len(manifests(out)) <= scored + 4  # a winner's whole training serves the cell that was tuned on
    assert {state[cell.training].regimen["learning_rate"] for cell in state.plan.cells} == {0.02}
    assert "Tuned on the dev set of pretrain=MASS size=100: training.learning_rate=0.02" in printed
    assert "whole trainings, not 8" in api.report(out, metrics="all")
    api.clean(out, lambda _: True)
    assert "Nothing to run" in mtsweep(*command).stderr


@given(st.lists(st.integers(0, 9), max_size=12))
def test_a_candidate_goes_on_where_tunes_asha_would_let_it(qualities):
    asha = ASHAScheduler(metric="quality", mode="max", grace_period=1, max_t=3, reduction_factor=REDUCTION)
    for number, quality in enumerate(qualities):
        asha.on_trial_add(None, trial := SimpleNamespace(trial_id=number))
        decision = asha.on_trial_result(None, trial, {"quality": quality, "training_iteration": 1})
        assert goes_on(quality, qualities[:number]) == (decision == asha.CONTINUE)


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"space": {"model.width": [32, 64]}}, "a search tunes only"),
        ({"space": {RATE: 0.1}}, "give a list of choices"),
        ({"space": {RATE: {"range": [0.2, 0.1]}}}, "the low end and then"),
        ({"space": {"training.dropout": {"log_range": [0, 0.1]}}}, "above 0"),
        ({"space": {"training.dropout": [0, 2]}}, "dropout: should be less than"),
        ({"space": {"training.max_steps": [1, 2]}}, "is also set"),
        ({"space": {RATE: [1, 2]}, "per": "colour"}, "not an axis"),
        ({"space": {RATE: [1, 2]}, "per": "pretrain", "on": {"pretrain": "MASS"}}, "no cell with pretrain=none"),
        ({"candidates": 4}, "name a setting"),
    ],
)
def test_a_wrong_search_is_refused(planned, search, message):
    with pytest.raises(InputError, match=message):
        planned({"search": search})
