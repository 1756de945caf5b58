"""The plug-ins and metrics that a spec names, each looked up once."""

from functools import cache
from pathlib import Path

from ..metrics.choice import chosen_metrics
from ..metrics.metric import Metric
from ..metrics.users_files import DigestOf, digest_of_file
from ..spec.settings import ScoringSettings
from .plugin_files import plugin_source


class UsersCode:
    """Names and paths start in `folder`."""

    def __init__(self, folder: Path, digest_of: DigestOf = digest_of_file) -> None:
        self._folder, self._digest_of, self._source = folder, digest_of, cache(plugin_source)
        self._metrics: dict[tuple[str, str], list[Metric]] = {}

    def source(self, plugin: str) -> str:
        return self._source(plugin, self._folder)

    def metrics(self, scoring: ScoringSettings, language: str) -> list[Metric]:
        """The first is the main one."""
        if (key := (repr(scoring), language)) not in self._metrics:
            self._metrics[key] = chosen_metrics(scoring, language, self._folder, self._source, self._digest_of)
        return self._metrics[key]
