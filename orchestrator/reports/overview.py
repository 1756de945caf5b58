"""What `plan`, `status` and `logs` print."""

from collections import Counter
from collections.abc import Sequence

from ..planning.plan import Cell
from ..results.forecast import Forecast, duration
from ..results.table import Sweep
from ..steps.evaluation import Score
from ..steps.reading import Read
from .corpora import corpus_notes, corpus_table
from .document import Note
from .markdown import listed, table


def _cost(now: Forecast) -> str:
    basis = "at this sweep's pace" if now.measured else "on one core of this machine"
    training = f"Training left: about {duration(now.training())}, one trial at a time, {basis}."
    if not now.parsing():
        return training
    return f"Parsing left: about {duration(now.parsing())} of CPU time, shared among all cores.\n{training}"


def _repeats(sweep: Sweep, cells: Sequence[Cell]) -> str:
    plan = sweep.plan
    plain = set(plan.needed_for(ref for cell in cells for ref in cell.last_steps))
    added = [step for step in plan.steps_for(cells) if step not in plain and plan.nodes[step].cost.work]
    if not added:
        return ""
    more, whole = (sum(plan.nodes[step].cost.work for step in steps) for steps in (added, plain))
    return (
        f"\n{len(added):,} of the trainings are repeats, which measure how much runs vary. "
        f"They add {more / whole:.0%}. A sweep that names its seeds runs just those."
    )


def _counts(sweep: Sweep, steps: Sequence[str]) -> str:
    counts = Counter((sweep.nodes[step].kind, bool(sweep.entry(step))) for step in steps)
    kinds = dict.fromkeys(kind for kind, _ in counts)
    return table(
        [["step", "done", "to do"], *([kind, str(counts[kind, True]), str(counts[kind, False])] for kind in kinds)]
    )


def _long_steps(sweep: Sweep, steps: Sequence[str], now: Forecast) -> str:
    rows = [["long step", "state", "time"]]
    for step in steps:
        if (node := sweep.nodes[step]).cost.work or node.cost.seconds:
            if entry := sweep.entry(step):
                rows.append(
                    [f"{node.kind} {node.label}", "done", duration(entry.manifest.seconds) if node.cost.work else ""]
                )
            else:
                state = "failed" if sweep.cause(step) else "missing"
                rows.append([f"{node.kind} {node.label}", state, f"about {duration(now.seconds(step))}"])
    return table(rows)


def plan_text(sweep: Sweep, cells: list[Cell]) -> str:
    plan, steps = sweep.plan, sweep.plan.steps_for(cells)
    now, missing = Forecast(sweep, steps, live=False), [step for step in steps if not sweep.entry(step)]
    closing = _cost(now) if missing else "Nothing is left to do."
    closing += _repeats(sweep, cells)
    if sweep.missing(plan.all(Read)) and len(missing) < len(steps):
        closing += "\nA file is new or has changed. Steps that it turns out not to affect will not be redone."
    read = corpus_table(sweep)
    corpora = [read and table([read.header, *read.rows]), listed(map(Note, corpus_notes(sweep)))]
    parts = [
        f"{plan.name}: {len(cells)} cells",
        *corpora,
        _counts(sweep, steps),
        _long_steps(sweep, steps, now),
        closing,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def status_text(sweep: Sweep) -> str:
    plan, live = sweep.plan, sweep.store.is_being_written()
    now = Forecast(sweep, plan.steps_for(plan.cells), live)
    rows, statuses = [["cell", "state"]], []
    for cell, label in zip(plan.cells, plan.labels, strict=True):
        statuses.append(status := sweep.status(cell.last_steps))
        at_work = [step for step in plan.needed_for(cell.last_steps) if step in now.running] if now.running else []
        if status == "failed":
            status = f"failed: {sweep.failure(cell.last_steps)}"
        elif at_work:
            status = f"running: {plan.nodes[at_work[0]].kind} {now.running[at_work[0]].share:.0%}"
        rows.append([label, status])
    summary = f"{plan.name}: {statuses.count('done')} of {len(statuses)} cells done, {statuses.count('failed')} failed."
    if repeats := {repeat.training: repeat.last_steps for cell in plan.cells for repeat in cell.repeats}:
        statuses += (of_repeats := list(map(sweep.status, repeats.values())))
        summary += f" {of_repeats.count('done')} of {len(repeats)} repeats done."
    if live:
        summary += (
            f" Running, about {duration(now.time_left())} left." if now.measured or now.parsing() else " Running."
        )
    elif set(statuses) != {"done"}:
        summary += " Not running: `mtsweep run` does the rest."
    return f"{summary}\n\n{table(rows)}\n"


def logs_text(sweep: Sweep, cells: list[Cell]) -> str:
    """The logs of these cells' trainings and scoring, and of any earlier step that failed."""
    parts = {}
    for step in sweep.plan.needed_for(ref for cell in cells for ref in cell.with_repeats):
        node, key = sweep.nodes[step], sweep.key(step)
        if not key or not (path := sweep.store.log(node.kind, key)).exists():
            continue
        if node.cost.work or node.kind == Score.kind or sweep.store.failure(node.kind, key):
            parts[key] = f"== {node.kind} {node.label}\n{path.read_text('utf-8')}"
    return "\n".join(parts.values()) or "These cells have not started.\n"
