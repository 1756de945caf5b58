"""Running a sweep in the test's own process, and the views of its table that many tests look at."""

import time
from contextlib import contextmanager, nullcontext

from mtsweep.orchestrator.filling import fill_in
from mtsweep.orchestrator.reports.sweep import sweep_report
from mtsweep.orchestrator.results.history import History
from mtsweep.orchestrator.results.records import record
from mtsweep.orchestrator.results.results import Results
from mtsweep.orchestrator.results.table import Sweep
from mtsweep.orchestrator.running.scheduler import in_this_process
from mtsweep.orchestrator.store.integrity import file_digest
from mtsweep.orchestrator.tracking import tracked_runs as tracked


def untracked(latest):
    return nullcontext(lambda: None)


def run_in_process(planned, done=None, only=None, restore=False, executor=in_this_process):
    """With the product's scheduler, but no Ray or MLflow. The kinds of the steps after reading go into `done`."""

    begun = time.time()

    def execute(scheduler):
        executor(scheduler)
        if done is not None:
            tried = ((step.kind, scheduler.state.entry(step.ref.id)) for step in scheduler.released)
            anew = (kind for kind, entry in tried if not entry or entry.manifest.started >= begun)
            done[:] = [kind for kind in anew if kind not in ("read", "regimen")]

    return fill_in(planned, planned.plan.chosen(only), nullcontext(execute), untracked, restore)


def unstarted(planned):
    return Sweep(planned.plan, planned.store)


def shown(out):
    return History.open(out).sweep()


def results(sweep):
    return list(map(record, Results(sweep).rows))


def markdown_report(sweep):
    return sweep_report(Results(sweep), metrics=["all"])


def tracked_runs(sweep):
    return tracked.tracked_runs(Results(sweep))


def stored(sweep, ref):
    return sweep.entry(ref.id)


def entries(sweep, kind):
    return [sweep.entry(step_id) for step_id, node in sweep.nodes.items() if node.kind == kind]


@contextmanager
def rewriting(sweep, entry, name):
    """Yields the path of an entry's file to change, and then has the manifest vouch for it."""
    yield (path := entry.folder / name)
    entry.manifest.files[name] = {"bytes": path.stat().st_size, "sha256": file_digest(path)}
    sweep.store.publish(entry.kind, entry.key, entry.manifest)
