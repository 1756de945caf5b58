"""The step that turns a user's files, in any format, into shards of plain text."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from ...datasets.errors import InputError
from ...datasets.formats import estimate_size, sentences
from ...datasets.formats.reading import File
from ...datasets.text import write_shards
from ...datasets.traits import count_traits
from ..corpora.files import SourceFile
from ..graph.job import Job
from ..graph.step import Place, Step
from ..store.integrity import file_digest
from .outputs import Text

_BLOCK_LINES = 25_000
_TRAIT_LINES = 2_000
"""Of each block, about so many lines are searched for other tools' marks."""


@dataclass(frozen=True, kw_only=True)
class Read(Step[Text]):
    kind, version, output, place = "read", 3, Text, Place.READER

    sources: list[SourceFile]
    limit: int | None = None

    def files(self) -> list[File]:
        return [File(Path(source.path), source.reading) for source in self.sources]

    def run(self, job: Job) -> Text:
        files, limit = self.files(), self.limit
        counts: list[int] = []
        traits: list[Counter[str]] = []

        def blocks() -> Iterator[list[str]]:
            for file, source in zip(files, self.sources, strict=True):
                left = None if limit is None else limit - sum(counts)
                if left == 0:
                    return
                counts.append(0)
                traits.append(Counter())
                expected, lines = estimate_size(File(file.path, file.reading))[0], islice(sentences(file), left)
                while block := list(islice(lines, _BLOCK_LINES)):
                    counts[-1] += len(block)
                    traits[-1] += count_traits(block[:: max(1, len(block) // _TRAIT_LINES)])
                    share = (len(counts) - 1 + min(1, counts[-1] / max(1, expected))) / len(files)
                    job.progress(max(share, sum(counts) / limit) if limit else share)
                    yield block
                if file_digest(file.path) != source.digest:
                    raise InputError(f"{file.path} changed while it was being read. Run again.")

        return Text(
            lines=write_shards(job.out, chain.from_iterable(blocks())),
            lines_by_file=counts,
            traits_by_file=list(map(dict, traits)),
            overlong_by_file=[file.first_overlong for file in files],
            documents_by_file=[file.documents for file in files],
            notes=sum((file.notes for file in files), Counter()),
        )
