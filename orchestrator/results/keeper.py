"""Keeps a run's table, and results.json, up to date."""

from contextlib import suppress
from dataclasses import replace

from ..planning.plan import Plan
from ..store.integrity import Damaged
from ..store.state import State
from .history import History
from .results_file import write_results
from .table import Record, Sweep


class Keeper:
    """`state` is the run's. Resuming a table adds none."""

    def __init__(self, history: History, plan: Plan, state: State) -> None:
        self._history, self._store, self._plan, self._state = history, history.store, plan, state
        self._header_before = {"shown": history.shown, "tables": self._store.header().get("tables", 0)}
        resumed = history.table_for(plan)
        self._table_before = resumed and history.table(resumed.number)
        self._table, self._is_new = resumed or history.new_table(plan), not resumed
        self._undone = False
        self.sweep = history.view(self._table)
        """As it was last saved."""

    def __enter__(self) -> None:
        self.save()

    def __exit__(self, *_: object) -> None:
        if not self._undone:
            self.save()

    def now(self) -> Sweep:
        """What the run has finished, or could use, by now."""
        return Sweep(self._plan, self._store, recall=self._history.recall).knowing(self._state.known)

    def save(self) -> None:
        """A result that is redone and comes out otherwise starts a new table, so that the first one's stay."""
        now = self.now()
        record, earlier = now.record(), self._table.record
        if record.contradicts(earlier):
            self._table, earlier = self._history.new_table(self._plan), Record()
        manifests = {step_id: found for step_id, found in earlier.manifests.items() if step_id in self._plan.nodes}
        record = Record(
            {step_id: earlier.keys[step_id] for step_id in manifests} | record.keys, manifests | record.manifests
        )
        self._table = replace(self._table, record=record)
        if self._table.number not in self._history.numbers or self._history.table(self._table.number) != self._table:
            self._history.save(self._table)
        self.sweep = self._history.view(self._table).knowing(now.known)
        if self._plan.cells:
            if self._store.header().get("shown") != self._table.number:
                self._store.update_header(shown=self._table.number)
            with suppress(Damaged):  # statistics that the run has yet to make again
                write_results(self._store, self.sweep)

    def undo(self) -> None:
        """For a run whose input was refused: the folder shows what it showed before."""
        self._undone = True
        if self._is_new:
            self._history.drop(self._table.number)
        elif self._table_before:
            self._history.save(self._table_before)
        self._store.update_header(**self._header_before)
        shown = self._history.shown
        table = None if shown is None else self._history.table(shown)
        write_results(self._store, table and self._history.view(table))
