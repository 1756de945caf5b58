"""The `Translator` that users are given."""

from collections.abc import Sequence
from pathlib import Path

from ...datasets.language import same_language
from ...models import mbr, translator
from ...models.settings import DecodingSettings
from ..metrics.chrf import Chrf
from ..metrics.utility_file import load_utilities
from ..store.model_folders import local_folder


class Translator(translator.Translator):
    """Loads a model's folder or s3:// address, on a GPU if there is one and `device` is not given.

    A model in a store is first checked against its digests. By default it decodes as its cell did. MBR goes by the
    `utility`, or else by the metric that the cell's went by, or else by chrF.
    """

    def __init__(
        self,
        folder: str | Path,
        decoding: DecodingSettings | None = None,
        device: str | None = None,
        fast: bool = False,
        utility: mbr.Utility | None = None,
    ) -> None:
        super().__init__(checked := local_folder(folder), decoding, device, fast, utility)
        self._given_utility, self._metrics = utility, load_utilities(checked)

    def n_best(
        self,
        lines: Sequence[str],
        n: int,
        to: str | None = None,
        source: str | None = None,
        progress: translator.Progress | None = None,
    ) -> list[list[translator.Hypothesis]]:
        stored = (metric for target, metric in self._metrics.items() if not to or same_language(target, to))
        self.utility = self._given_utility or next(stored, Chrf()).utility
        return super().n_best(lines, n, to, source, progress)
