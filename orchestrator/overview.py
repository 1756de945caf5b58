"""What `plan`, `status` and `logs` print."""

from ..datasets.errors import InputError
from .corpora.summary import corpus_notes, corpus_table
from .plan import TRAININGS, Cell
from .planning.axes import Filter, describe, matches
from .reports.document import Note
from .reports.markdown import listed, table
from .running.progress import Forecast, duration
from .state import Snapshot, State
from .steps import KINDS


def chosen_cells(state: State, wanted: Filter) -> list[Cell]:
    cells = [cell for cell in state.plan.cells if matches(cell.axes, wanted)]
    if not cells:
        raise InputError(f"no cell has {describe(wanted)}. The cells are:\n  " + "\n  ".join(state.plan.labels[:30]))
    return cells


def steps_for(state: State, cells: list[Cell]) -> list[str]:
    """All corpora are read, whichever cells are wanted, so that all are checked."""
    return state.plan.needed_for([*state.plan.corpus_steps, *(step for cell in cells for step in cell.last_steps)])


def _cost(now: Forecast) -> str:
    total = duration(sum(map(now.seconds, now.todo)))
    basis = "at this sweep's pace" if now.measured else "on a typical CPU core"
    return f"Training left: about {total}, one trial at a time, {basis}."


def plan_text(state: Snapshot, cells: list[Cell]) -> str:
    plan, steps = state.plan, steps_for(state, cells)
    now, missing = Forecast(state, steps, live=False), set(state.missing(steps))
    counts = [["step", "done", "to do"]]
    for kind in KINDS:
        own = [step in missing for step in steps if plan.steps[step].kind == kind]
        counts += [[kind, str(own.count(False)), str(own.count(True))]] if own else []
    trainings = [["training", "state", "time"]]
    for step_id in steps:
        if (step := plan.steps[step_id]).work:
            entry = state.entry(step_id)
            time = duration(entry.manifest["seconds"]) if entry else f"about {duration(now.seconds(step_id))}"
            trainings.append([f"{step.kind} {step.label}", state.status([step_id]), time])
    closing = _cost(now) if missing else "Nothing is left to do."
    if missing.intersection(plan.reads) and len(missing) < len(steps):
        closing += "\nA file is new or has changed. Steps that it turns out not to affect will not be redone."
    read = corpus_table(state)
    corpora = [read and table([read.header, *read.rows]), listed(map(Note, corpus_notes(state)))]
    parts = [f"{plan.name}: {len(cells)} cells", *corpora, table(counts), table(trainings), closing]
    return "\n\n".join(filter(None, parts)) + "\n"


def status_text(state: Snapshot) -> str:
    plan, live = state.plan, state.store.is_being_written()
    now = Forecast(state, steps_for(state, plan.cells), live)
    rows, statuses = [["cell", "state"]], []
    for cell, label in zip(plan.cells, plan.labels, strict=True):
        statuses.append(status := state.status(cell.last_steps))
        at_work = [step for step in plan.needed_for(cell.last_steps) if step in now.running] if now.running else []
        if status == "failed":
            status = f"failed: {state.failure(cell.last_steps)}"
        elif at_work:
            status = f"running: {plan.steps[at_work[0]].kind} {now.running[at_work[0]]['share']:.0%}"
        rows.append([label, status])
    summary = f"{plan.name}: {statuses.count('done')} of {len(statuses)} cells done, {statuses.count('failed')} failed."
    if live:
        summary += f" Running, about {duration(now.time_left())} left." if now.measured else " Running."
    elif set(statuses) != {"done"}:
        summary += " Not running: `mtsweep run` does the rest."
    return f"{summary}\n\n{table(rows)}\n"


def logs_text(state: Snapshot, cells: list[Cell]) -> str:
    """The logs of these cells' trainings and scoring, and of any earlier step that failed."""
    steps = state.plan.needed_for(step for cell in cells for step in cell.last_steps)
    parts = []
    for step in (state.plan.steps[step_id] for step_id in steps):
        key = state.key(step)
        if not key or not (path := state.store.log(step.kind, key)).exists():
            continue
        if step.kind in (*TRAININGS, "search", "score") or state.store.failure(step.kind, key):
            parts.append(f"== {step.kind} {step.label}\n{path.read_text('utf-8')}")
    return "\n".join(parts) or "These cells have not started.\n"
