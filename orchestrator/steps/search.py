"""The step that ends a search: it keeps the winner's settings, which later trainings read."""

import json
from pathlib import Path
from typing import Any

from ..planning.search_space import Space, shares
from .job import Info, Job


def winning_settings(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "winner.json").read_bytes())


def search(
    job: Job, space: Space, rungs: int, measure: str, tried: list[dict[str, Any]], search: dict[str, Any]
) -> Info:
    """Each of `tried` has `values` by setting, and dev `scores` by budget, where None is a failure."""
    whole = [own for own in tried if len(own["scores"]) == rungs and own["scores"][-1] is not None]
    if not whole:
        raise RuntimeError("no candidate lasted a whole training; most likely they diverged")
    winner = (max if measure == "accuracy" else min)(whole, key=lambda own: own["scores"][-1])
    (job.out / "winner.json").write_text(json.dumps(winner["values"], sort_keys=True))
    job.log(f"{winner['values']} won, with dev {measure} {winner['scores'][-1]:.2f}")
    return {
        "settings": list(space),
        "measure": measure,
        "budgets": [f"1/{1 / share:.0f}" if share < 1 else "whole" for share in shares(rungs)],
        "candidates": [
            own | {"values": [own["values"][name] for name in space], "won": own is winner} for own in tried
        ],
        "cost": sum(sum(shares(rungs)[: len(own["scores"])]) for own in tried),
        "winner": winner["values"],
    }
