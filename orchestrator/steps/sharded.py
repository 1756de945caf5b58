"""Steps that are done shard by shard. Each shard is stored, so that an interruption loses none that is finished."""

from dataclasses import dataclass, replace
from typing import Any

from ...datasets.ragged import join_ragged
from ..graph.job import Failure, Inputs, Job, Journal
from ..graph.outputs import Ref
from ..graph.step import Expansion, Outcomes, Step, unkeyed
from .outputs import Rows, Text


@dataclass(frozen=True, kw_only=True)
class ByShard[T: Rows](Step[T]):
    text: Ref[Text]
    parts: list[Ref[T]] = unkeyed(list)
    """Filled in once they are done."""

    def run_shard(self, job: Job) -> T:
        raise NotImplementedError

    @property
    def sharded_input(self) -> Ref[Text] | None:
        return None if self.text.file else self.text

    def expansion(self, inputs: Inputs, journal: Journal) -> Expansion | None:
        if len(shards := inputs[self.text].files.names) < 2:
            return None
        parts = [replace(self, text=self.text.only(shard)) for shard in shards]

        def advance(outcome: Outcomes) -> list[Step[Any]] | Step[Any] | Failure:
            if waiting := [part for part in parts if outcome(part) is None]:
                return list(waiting)
            failures = (ended for ended in map(outcome, parts) if isinstance(ended, Failure))
            return next(failures, None) or replace(self, parts=[part.ref for part in parts])

        return advance

    def run(self, job: Job) -> T:
        """The rows of the parts are joined, and their counts added up."""
        if not self.parts:
            return self.run_shard(job)
        parts = [job[part] for part in self.parts]
        join_ragged(job.out, [part.files.folder for part in parts])
        counts = [name for name, value in parts[0].facts().items() if isinstance(value, int)]
        return replace(parts[0], **{name: sum(getattr(part, name) for part in parts) for name in counts})
