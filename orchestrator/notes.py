"""What a reader must know beside the tables, as lines of Markdown."""

from collections.abc import Iterator

from .axes import describe
from .markdown import escape
from .results import Row
from .state import State


def _signatures(rows: list[Row]) -> Iterator[str]:
    for name, field in (("BLEU", "signature"), ("chrF", "chrf_signature")):
        directions: dict[str, dict[str, None]] = {}
        for row in rows:
            if row[field]:
                directions.setdefault(row[field], {})[row["direction"]] = None
        for signature, used in directions.items():
            yield f"{name}{' for ' + ', '.join(used) if len(directions) > 1 else ''}: `{signature}`"


def _text_left_out(state: State) -> Iterator[str]:
    for corpus in state.plan.corpora:
        if corpus.clean and (entry := state.entry(corpus.clean)) and entry.info["dropped"]:
            dropped = ", ".join(f"{count:,} {reason}" for reason, count in entry.info["dropped"].items())
            yield f"{escape(corpus.place)}: {entry.info['kept']:,} lines kept; left out: {dropped}."
    for step_id, step in state.plan.steps.items():
        if step.kind not in ("sample", "parse", "align") or not (entry := state.entry(step_id)):
            continue
        info, label = entry.info, escape(step.label)
        if step.kind == "sample" and info["kept"] < step.settings["size"]:
            yield f"The sample of {label} has only the {info['kept']:,} left after cleaning."
        elif step.kind == "parse":
            yield f"{label}: {info['unparsed']:,} of {info['sentences']:,} sentences could not be parsed."
        elif step.kind == "align":
            share = info["merged"] / max(1, info["boundaries"])
            yield f"{label}: a piece straddles {share:.2%} of the bunsetsu boundaries; those bunsetsu are merged."


def notes(state: State, rows: list[Row]) -> list[str]:
    plan, found = state.plan, []
    if any(row["p_value"] is not None for row in rows):
        found.append(
            f"† Higher BLEU than with {escape(describe(plan.against))}, at p < {plan.level:g} by paired bootstrap "
            f"({plan.resamples:,} resamples of the test sentences). This compares two trained models: it does not "
            "cover another seed, and is not corrected for the number of cells. A lower BLEU gets no mark."
        )
    found += [*_signatures(rows), *_text_left_out(state)]
    for cell, label in zip(plan.cells, plan.labels, strict=True):
        if cause := state.failure(cell.last_steps):
            found.append(f"Failed: {escape(label)}: {escape(cause)}")
    return list(dict.fromkeys(found))
