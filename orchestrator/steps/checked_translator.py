"""The `Translator` that users are given."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from ...datasets.language import same_language
from ...models import mbr, translator
from ...models.settings import DecodingSettings
from ..metrics.utility_file import load_utilities, usual_utility
from ..store.model_folders import local_folder

log = logging.getLogger("mtsweep")


def _as_spelt_in(known: Collection[str], code: str) -> str:
    """The one of the `known` codes that names the same language; or else the code as it is."""
    if code in known:
        return code
    same = [other for other in known if same_language(other, code)]
    return same[0] if len(same) == 1 else code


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
        self._warned_of: set[str] = set()

    def _source(self, code: str) -> str:
        """One that the model has not learnt is no error, since a sweep may test it zero-shot."""
        known = sorted({source for by_source in self.taggings.values() for source in by_source})
        source = _as_spelt_in(known, code)
        if source not in known and source not in self._warned_of:
            self._warned_of.add(source)
            log.warning("The model is not trained to read '%s', only %s.", source, ", ".join(known))
        return source

    def n_best(
        self,
        lines: Sequence[str],
        n: int,
        to: str | None = None,
        source: str | None = None,
        progress: translator.Progress | None = None,
    ) -> list[list[translator.Hypothesis]]:
        to, source = to and _as_spelt_in(self.taggings, to), source and self._source(source)
        target = to or next(iter(self.taggings))
        if self.decoding.method == "mbr" and target in self.taggings:
            self.utility = self._given_utility or (self._metrics.get(target) or usual_utility(target)).utility
        return super().n_best(lines, n, to, source, progress)
