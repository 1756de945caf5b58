"""The `Translator` that users are given."""

from collections.abc import Sequence
from pathlib import Path

from ...models import mbr, translator
from ...models.settings import DecodingSettings
from ..metrics.utility_file import load_utilities, usual_utility
from ..store.model_folders import local_folder


class Translator(translator.Translator):
    """Loads a model's folder or s3:// address, on a GPU if there is one and `device` is not given.

    A model in a store is first checked against its digests. By default it decodes as its cell did. MBR goes by the
    `utility`, or else by the cell's main metric, whichever method the cell used.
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
        target = to or next(iter(self.taggings))
        if self.decoding.method == "mbr" and target in self.taggings:
            self.utility = self._given_utility or (self._metrics.get(target) or usual_utility(target)).utility
        return super().n_best(lines, n, to, source, progress)
