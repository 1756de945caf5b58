"""The tables that a folder has held. Each stays listed until its user drops it."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ...datasets.errors import InputError
from ..planning.plan import Plan
from ..steps.evaluation import Score
from ..store.integrity import Damaged
from ..store.manifest import Manifest, sealed, unsealed
from ..store.store import FORMAT, Store
from .format_1 import Released, migrate, released_tables
from .table import StoredStatistics, Sweep, Table

_TABLES = "store/tables"


class History:
    """It is changed only within `writing`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._read: dict[int, Table | None] = {}
        self._copied: set[str] = set()

    @cached_property
    def _released(self) -> Released | None:
        """The tables of a store that has not been migrated."""
        return released_tables(self.store) if self.store.header().get("format", FORMAT) < FORMAT else None

    @classmethod
    def open(cls, out: str | Path) -> History:
        if not (history := cls(Store(out))).numbers:
            raise InputError(f"{out} holds no sweep. Give the folder that `mtsweep run` had as --out.")
        return history

    @cached_property
    def _identities(self) -> dict[int, str]:
        """That of each table's plan, from its file's name."""
        if self._released is not None:
            return {table.number: table.plan.identity for table in self._released.tables}
        found = (re.fullmatch(r"(\d+)-([0-9a-f]{24})\.json", name) for name in self.store.storage.sizes(_TABLES))
        return dict(sorted((int(match[1]), match[2]) for match in found if match))

    @property
    def numbers(self) -> list[int]:
        return list(self._identities)

    @property
    def shown(self) -> int | None:
        """The number of the table that ran last."""
        number = self._released.shown if self._released else self.store.header().get("shown")
        if number in self._identities:
            return number
        return next((n for n in reversed(self.numbers) if (table := self.table(n)) and table.plan.cells), None)

    def _name(self, number: int) -> str:
        return f"{_TABLES}/{number}-{self._identities[number]}.json"

    def table(self, number: int) -> Table | None:
        """None if its file is damaged."""
        if number not in self._identities:
            raise InputError(f"there is no table {number}. `mtsweep history` lists them.")
        if self._released is not None:
            return self._released.tables[number - 1]
        if number not in self._read:
            content = unsealed(self.store.storage.read(self._name(number)))
            self._read[number] = Table.read(content) if content else None
        return self._read[number]

    def view(self, table: Table) -> Sweep:
        return Sweep(table.plan, self.store, table.record, self.recall)

    def sweep(self, number: int | None = None) -> Sweep:
        """By default, the table that ran last."""
        if number is None and (number := self.shown) is None:
            raise InputError(f"{self.store.storage.address} holds no sweep with a table.")
        if not (table := self.table(number)):
            address = f"{self.store.storage.address}/{self._name(number)}"
            raise Damaged(f"{address} has changed since it was stored. Run its sweep again to mend it.")
        if not table.plan.cells:
            raise InputError(f"table {number} has no cells: it keeps the work of `{table.plan.name}`.")
        return self.view(table)

    @cached_property
    def _manifests(self) -> dict[str, Manifest]:
        tables = filter(None, map(self.table, self.numbers))
        return {table.record.keys[step]: found for table in tables for step, found in table.record.manifests.items()}

    def recall(self, kind: str, key: str) -> Manifest | None:
        """A step that some table has recorded stays done when its folder is deleted."""
        return self._manifests.get(key)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Holds the store's lock. The header changes last in a migration, so one that is cut short is done again."""
        with self.store.writing():
            vars(self).pop("_identities", None)  # another run may have ended since they were read
            vars(self).pop("_manifests", None)
            self._released, self._read = None, {}
            if self.store.header().get("format", FORMAT) < FORMAT:
                released, header = migrate(self.store)
                for table in released:
                    self.save(table)
                self.store.update_header(format=FORMAT, **header)
            yield

    def save(self, table: Table) -> None:
        sweep = self.view(table)
        for ref in table.plan.all(Score):
            if ref.id in table.record.manifests and (entry := sweep.entry(ref.id)) and entry.key not in self._copied:
                with suppress(Damaged):  # a run makes it again
                    StoredStatistics.of(entry).keep()
                    self._copied.add(entry.key)
        self._identities[table.number] = table.plan.identity
        self.store.storage.write(self._name(table.number), sealed(table.written()))
        self._read[table.number] = table

    def new_table(self, plan: Plan) -> Table:
        """No number is used twice."""
        number = max([self.store.header().get("tables", 0), *self.numbers]) + 1
        self.store.update_header(tables=number)
        return Table(number, time.time(), plan)

    def table_for(self, plan: Plan) -> Table | None:
        """The latest one that this plan would resume."""
        numbers = [number for number, identity in self._identities.items() if identity == plan.identity]
        if not numbers:
            return None
        return replace(self.table(numbers[-1]) or Table(numbers[-1], time.time(), plan), plan=plan)

    def drop(self, number: int) -> None:
        self.table(number)
        self.store.storage.remove(self._name(number))
        del self._identities[number]
