"""Collects a plan's steps. Asking twice for the same thing gives the same step."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...datasets.bunsetsu.parsers import parser_version
from ...datasets.formats.reading import Reading
from ...datasets.settings import DataSettings
from ...models.cost import Cost
from ..plan import SourceFile, Step
from ..steps import KINDS

_FREE = Cost(0, 0)


@dataclass
class Steps:
    by_id: dict[str, Step] = field(default_factory=dict)

    def add(
        self,
        kind: str,
        label: str,
        inputs: Mapping[str, str],
        files: Sequence[SourceFile] = (),
        cost: Cost = _FREE,
        options: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> str:
        settings, plain_options = json.loads(json.dumps([settings, options or {}], default=asdict))
        step = Step(
            kind,
            KINDS[kind].version,
            settings,
            dict(inputs),
            list(files),
            label,
            cost.work,
            plain_options,
            memory=cost.memory,
        )
        self.by_id.setdefault(step_id := step.id, step)
        return step_id

    def add_read(
        self, label: str, files: Sequence[SourceFile], readings: Sequence[Reading], limit: int | None = None
    ) -> str:
        return self.add("read", label, {}, files, readings=readings, limit=limit)

    def add_parse(self, read: str, data: DataSettings, heads: bool) -> str:
        """Refuses a parser that does not work."""
        return self.add(
            "parse",
            f"{self.by_id[read].label} ({data.parser})",
            {"text": read},
            options={"knp": data.knp, "max_unparsed": data.max_unparsed},
            parser=data.parser,
            version=parser_version(data.parser, data.knp),
            heads=heads,
        )
