"""Plans the steps that prepare text. Asking twice for the same thing gives the same step."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..datasets.bunsetsu.parsers import parser_version
from ..datasets.errors import InputError
from ..datasets.settings import DataSettings, Files, VocabularySettings
from ..objectives.tags import reserved_tags
from .plan import Corpus, SourceFile, Step
from .sources import Sources
from .spec import as_list
from .steps import KINDS
from .tasks import LANGUAGE, languages_of, pair_for

BYTES_PER_TOKEN = 4


@dataclass
class Steps:
    by_id: dict[str, Step] = field(default_factory=dict)

    def add(
        self,
        kind: str,
        label: str,
        inputs: Mapping[str, str],
        files: Sequence[SourceFile] = (),
        work: float = 0,
        options: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> str:
        settings, plain_options = json.loads(json.dumps([settings, options or {}], default=asdict))
        step = Step(kind, KINDS[kind].version, settings, dict(inputs), list(files), label, work, plain_options)
        self.by_id.setdefault(step_id := step.id, step)
        return step_id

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


@dataclass(frozen=True)
class Selection:
    """Some lines of a corpus: `keep` is the step that makes their mask, and `lines` a guess at their number."""

    corpus: Corpus
    keep: str
    lines: float


class TextPlanner:
    """`folder` holds the spec."""

    def __init__(self, data: DataSettings, folder: Path, sources: Sources, steps: Steps) -> None:
        self._data, self._sources, self._steps = data, sources, steps
        self._root = folder / Path(data.root).expanduser()
        self._parallel: dict[tuple[str, str], Corpus] = {}
        self._monolingual: dict[str, Corpus] = {}
        for split in ("dev", "test", "train"):  # training text is cleaned against the other two
            for pair, settings in sorted(data.parallel.items()):
                place = f"data.parallel.{pair}.{split}"
                languages = sorted(languages_of(pair, "data.parallel"))
                if (settings.cap or settings.slice) and not settings.train:
                    raise InputError(f"data.parallel.{pair}: `cap` and `slice` belong beside the pair's `train` files.")
                if names := getattr(settings, split):
                    corpus = self._read(place, split, names, languages)
                    self._parallel[pair, split] = self._clean(corpus, settings.slice) if split == "train" else corpus
        for language, names in sorted(data.monolingual.items()):
            if not re.fullmatch(LANGUAGE, language) or not names:
                raise InputError(f"data.monolingual.{language}: give a language code, such as ja, and its files.")
            corpus = self._read(f"data.monolingual.{language}", "train", names, [language])
            self._monolingual[language] = self._clean(corpus, None)
        self.corpora = [*self._parallel.values(), *self._monolingual.values()]
        self.languages = sorted({language for corpus in self.corpora for language in corpus.sides})

    def _read(self, place: str, split: str, names: Files, languages: Sequence[str]) -> Corpus:
        if len(languages) > 1 and not all("{lang}" in name for name in as_list(names)):
            raise InputError(f"{place}: put {{lang}} in the name, to stand for each side's language.")
        sides = {}
        for language in languages:
            if re.fullmatch("jpn?(_.*)?|ja_.*", language):
                raise InputError(f"{place}: call Japanese `ja`, not `{language}`, so that it is tokenised as Japanese.")
            own = [name.replace("{lang}", language) for name in as_list(names)]
            files = [self._sources.file((self._root / Path(name).expanduser()).resolve(), place) for name in own]
            sides[language] = self._steps.add("read", ", ".join(own), {}, files)
        return Corpus(place, split, sides, None)

    def _clean(self, corpus: Corpus, lines: tuple[int, int] | None) -> Corpus:
        if lines and not 0 <= lines[0] < lines[1]:
            raise InputError(
                f"{corpus.place.removesuffix('.train')}.slice: give [start, stop], with 0 <= start < stop."
            )
        inputs = dict(corpus.sides)
        held_out = [c for c in self._parallel.values() if c.split != "train"]
        for language in corpus.sides:
            reads = dict.fromkeys(other.sides[language] for other in held_out if language in other.sides)
            inputs |= {f"{language} held out {index}": read for index, read in enumerate(reads)}
        settings = {
            "languages": list(corpus.sides),
            "max_characters": self._data.max_characters,
            "slice": lines,
        }
        clean = self._steps.add("clean", corpus.place, inputs, keep_overlap=self._data.keep_overlap, **settings)
        return replace(corpus, clean=clean)

    def _size(self, read: str) -> tuple[float, float]:
        return self._sources.size(self._steps.by_id[read].files)

    def _whole(self, corpus: Corpus) -> Selection:
        assert corpus.clean
        start, stop = self._steps.by_id[corpus.clean].settings["slice"] or (0, float("inf"))
        return Selection(corpus, corpus.clean, min(stop - start, self._size(next(iter(corpus.sides.values())))[0]))

    def tokens(self, selection: Selection, language: str) -> float:
        """A guess, for the plan's cost."""
        return max(1, selection.lines * self._size(selection.corpus.sides[language])[1] / BYTES_PER_TOKEN)

    def parallel(self, direction: str, split: str) -> Corpus:
        return self._parallel[pair_for(self._data, direction, split) or direction, split]

    def monolingual(self) -> dict[str, Selection]:
        return {language: self._whole(corpus) for language, corpus in self._monolingual.items()}

    def sample(self, direction: str, size: int | None) -> Selection:
        whole = self._whole(self.parallel(direction, "train"))
        cap = self._data.parallel[pair_for(self._data, direction, "train") or direction].cap
        pairs = min(filter(None, (size, cap)), default=None)
        if pairs is None:
            return whole
        name = "-".join(whole.corpus.sides)
        settings = {"size": pairs, "seed": self._data.sample_seed, "corpus": name}
        keep = self._steps.add("sample", f"{pairs:,} pairs of {name}", {"keep": whole.keep}, **settings)
        return Selection(whole.corpus, keep, min(pairs, whole.lines))

    def vocabulary(self, settings: VocabularySettings, samples: Sequence[Selection]) -> str:
        """Dev and test text is never an input. `samples` is the cell's own training text."""
        everything = [self._whole(corpus) for corpus in self.corpora if corpus.clean]
        texts: dict[str, dict[tuple[str, str], None]] = {}
        for selection in everything if settings.learn_from == "all" else samples:
            for language, read in selection.corpus.sides.items():
                texts.setdefault(language, {})[read, selection.keep] = None
        inputs = {}
        for language, own in texts.items():
            for index, (read, keep) in enumerate(own):
                inputs |= {f"{language} text {index}": read, f"{language} keep {index}": keep}
        corpora = {language: len(own) for language, own in texts.items()}
        tags = reserved_tags(sorted({language for selection in everything for language in selection.corpus.sides}))
        label = f"{settings.size:,} pieces for {', '.join(sorted(corpora))}"
        return self._steps.add("vocabulary", label, inputs, settings=settings, corpora=corpora, tags=tags)

    def encode(self, corpus: Corpus, language: str, vocabulary: str) -> str:
        read = corpus.sides[language]
        return self._steps.add("encode", self._steps.by_id[read].label, {"text": read, "vocabulary": vocabulary})

    def bunsetsu(self, vocabulary: str, heads: bool) -> str:
        """Of the Japanese monolingual text. Parses are character offsets, so they outlive a change of vocabulary."""
        read = self._monolingual["ja"].sides["ja"]
        inputs = {"text": read, "parses": self._steps.add_parse(read, self._data, heads), "vocabulary": vocabulary}
        return self._steps.add("align", self._steps.by_id[read].label, inputs)
