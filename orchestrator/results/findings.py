"""Asks of a table whether each method beats its baseline, over all the cells in which they meet."""

from collections.abc import Sequence
from dataclasses import replace

from ..planning.plan import Plan
from ..statistics.findings import Finding, find
from ..statistics.questions import ask
from ..statistics.systems import System
from .rows import Row


def findings(plan: Plan, rows: Sequence[Row], systems: Sequence[System]) -> list[Finding | None]:
    """`systems` are those of the `rows`. Zero-shot and pivoted directions are asked about apart."""
    questions = []
    for route in dict.fromkeys(row.route for row in rows):
        places = [row.place if row.route == route and row.references else {} for row in rows]
        for question in ask(places, plan.asked or plan.against):
            questions.append(replace(question, axis=", ".join(filter(None, (question.axis, route)))))
    return find(systems, questions, plan.compare.test, plan.compare.level)
