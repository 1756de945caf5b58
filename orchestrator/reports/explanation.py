"""The report of `mtsweep explain`."""

from ..results.explanation import Explanation
from ..results.records import Json
from .document import Document, Note, Table, Value

_SIGNS = {1: "+", -1: "-", 0: "?"}


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1f}"


def _effect(found: Json) -> list[str | Value]:
    return [Value(f"{found['loss_change']:+.3f}"), Value(_percent(found["off_target"]))]


def explanation_document(explanation: Explanation) -> Document:
    typology, unchanged = explanation.typology, explanation.unchanged
    header = ["rank", "features" if typology else "tag", " ".join(explanation.rows[0]["values"]), "says"]
    header += ["blanked: loss", "off-target %", "flipped: loss", "off-target %", "most often"]
    ranking, members = [], []
    for rank, row in enumerate(explanation.rows, 1):
        first, *others = row["features"]
        signs = Value(" ".join(_SIGNS[value] for value in row["values"].values()))
        name = f"{first} and {len(others)} more" if others else first
        effects = [
            *_effect(row["blanked"]),
            *_effect(row["flipped"]),
            next(iter(row["flipped"]["wrong_languages"]), ""),
        ]
        ranking.append([str(rank), name, signs, row["kind"], *effects])
        if others:
            members.append(f"Group {rank}: {', '.join(row['features'])}.")
    notes = [
        f"Unchanged, dev loss is {unchanged['dev_loss']:.3f} and {_percent(unchanged['off_target'])}% of the lines are "
        f"off target; so are {_percent(explanation.references_off_target)}% of the references.",
        f"Greedy search on {', '.join(f'{count:,} lines of {name}' for name, count in explanation.lines.items())}.",
        "+ is present, - absent and ? unknown. The rank follows the larger of the two rises in dev loss.",
    ]
    if not typology:
        notes.append(
            "A blanked tag has no embedding. A flipped one is taken from where it was, and put where it was not."
        )
    elif typology.shuffled:
        notes.append("This model's vectors were shuffled, so the features' names mean nothing.")
    else:
        notes.append(
            "Features whose values are equal or opposite in all these languages get the same updates, so the model "
            "cannot tell them apart. A larger group moves the tag further, whatever its features mean."
        )
    table = Table(f"Features of {typology.features}" if typology else "Tags", header, ranking)
    return Document("What the model relies on", [table], [Note(text) for text in (*notes, *members)])
