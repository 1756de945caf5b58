"""Plans the steps that read, measure and clean each corpus of a spec."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from ...datasets.errors import InputError
from ...datasets.language import CODE, parse_language, same_language
from ...datasets.settings import DataSettings, Files, FormatSettings
from ..corpora.entries import Entry, for_language, languages_given, named_sets, sources
from ..corpora.files import Finder, SourceFile
from ..graph.graph import Graph
from ..graph.outputs import Ref
from ..spec.axes import count_setting
from ..spec.settings import as_list
from ..spec.tasks import Task, languages_of, pair_for, used_splits
from ..steps.corpora import Clean, FindOverlap, FindShared, HeldOutSide, Profile, Survey, TrainingSide
from ..steps.outputs import Kept, Profiles, Text
from ..steps.reading import Read
from .plan import Corpus, DevAndTest


class Corpora:
    """Of the parallel text, only what the `tasks` use is read: the rest must not change their results."""

    def __init__(self, data: DataSettings, tasks: Sequence[Task], finder: Finder, graph: Graph) -> None:
        self._data, self._finder, self._graph = data, finder, graph
        self._used = used_splits(data, tasks)
        self._sizes: dict[str, tuple[float, float]] = {}
        self._parallel: dict[tuple[str, str], list[Corpus]] = {}
        self.monolingual: dict[str, Corpus] = {}
        for split in ("dev", "test", "train"):  # training text is cleaned against the other two
            for pair in sorted(data.parallel):
                self._parallel[pair, split] = self._split_of(pair, split)
        limit = count_setting("data.monolingual_lines", data.monolingual_lines)
        for language, written in sorted(data.monolingual.items()):
            place = f"data.monolingual.{language}"
            if not re.fullmatch(CODE, language):
                raise InputError(f"{place}: give a language code, such as ja, and its files.")
            corpus = self._read(place, "train", written, [language], FormatSettings(), limit)
            self.monolingual[language] = self._clean(corpus, None)
        self._parallel = {key: list(map(self._look_for, corpora)) for key, corpora in self._parallel.items()}
        self.languages = sorted({language for corpus in self.all for language in corpus.sides})

    @property
    def all(self) -> list[Corpus]:
        return [corpus for corpora in self._parallel.values() for corpus in corpora] + list(self.monolingual.values())

    @property
    def unused(self) -> list[str]:
        """The places of the text that is left out."""
        return [
            f"data.parallel.{pair}.{split}"
            for pair, split in self._parallel
            if getattr(self._data.parallel[pair], split) and (pair, split) not in self._used
        ]

    def parallel(self, direction: str, split: str) -> list[Corpus]:
        """Only `test` can have several."""
        return self._parallel[pair_for(self._data, direction, split) or direction, split]

    def test_sets(self, direction: str) -> list[Corpus]:
        """Those that have its source."""
        source, corpora = languages_of(direction)[0], self.parallel(direction, "test")
        if not (usable := [corpus for corpus in corpora if source in corpus.sides]):
            raise InputError(f"{corpora[0].place}: has no {source} text, which {direction} would translate.")
        return usable

    def size(self, text: Ref[Text]) -> tuple[float, float]:
        """Roughly how many lines it has, and how many bytes each."""
        return self._sizes[text.id]

    def dev_and_test(self) -> Iterator[DevAndTest]:
        for dev, test in product(*([one for one in self.all if one.split == split] for split in ("dev", "test"))):
            for (language, one), (code, other) in product(dev.sides.items(), test.sides.items()):
                if same_language(language, code):
                    label = f"{dev.place} and {test.place}"
                    shared = self._graph.add(FindShared(label=label, dev=self._profile(one), test=self._profile(other)))
                    yield DevAndTest(dev.place, test.place, language, test.evaluation_only, shared)

    def _split_of(self, pair: str, split: str) -> list[Corpus]:
        settings, place = self._data.parallel[pair], f"data.parallel.{pair}"
        languages = languages_of(pair, "data.parallel")
        if (settings.cap or settings.slice) and not settings.train:
            raise InputError(f"{place}: `cap` and `slice` belong beside the pair's `train` files.")
        if settings.slice and not 0 <= settings.slice[0] < settings.slice[1]:
            raise InputError(f"{place}.slice: give [start, stop], with 0 <= start < stop.")
        if not (written := getattr(settings, split)) or (pair, split) not in self._used:
            return []
        place += f".{split}"
        sets = named_sets(place, written, languages) if split == "test" else {None: written}
        corpora = []
        for name, files in sets.items():
            given = languages_given(files, languages) if split == "test" else languages
            corpus = self._read(f"{place}.{name}" if name else place, split, files, given, settings)
            corpora.append(replace(corpus, name=name))
        return [self._clean(corpus, settings.slice) if split == "train" else corpus for corpus in corpora]

    def _add_read(self, files: list[SourceFile], limit: int | None) -> Ref[Text]:
        label = ", ".join(dict.fromkeys(file.name for file in files))
        text = self._graph.add(Read(label=label, sources=files, limit=limit))
        lines, each = self._finder.size(files)  # refuses a file that starts wrongly, before Ray does any work
        self._sizes[text.id] = min(lines, limit or lines), each
        return text

    def _read(
        self,
        place: str,
        split: str,
        written: Files,
        languages: Sequence[str],
        defaults: FormatSettings,
        limit: int | None = None,
    ) -> Corpus:
        named = sources(place, written, languages, defaults)
        evaluation_only = any(source.evaluation_only for source in named)
        if evaluation_only and (split != "test" or not all(source.evaluation_only for source in named)):
            raise InputError(f"{place}: `evaluation_only` is for a whole test set.")
        by_source = [self._finder.find(place, source, languages) for source in named]
        sides, references, surveys = {}, {}, {}
        for language in sorted(languages):
            files = [file for found in by_source for file in found[language]]
            sides[language] = self._add_read(files, limit)
            is_aspec = any(file.reading.reader == "aspec" for file in files)
            if split == "test" and is_aspec and parse_language(language).is_japanese:
                # WAT translates ASPEC's test sentences with their dates, and scores against them without.
                dated = [replace(file, reading=replace(file.reading, dates=True)) for file in files]
                references[language], sides[language] = sides[language], self._add_read(dated, limit)
            text = sides[language]
            survey = Survey(label=self._graph.label(text), text=text, profiles=self._profile(text))
            surveys[language] = self._graph.add(survey)
        return Corpus(
            place,
            split,
            sides,
            surveys=surveys,
            evaluation_only=evaluation_only,
            references=references,
            further_references=self._further_references(place, split, named, languages),
        )

    def _further_references(
        self, place: str, split: str, named: Sequence[Entry], languages: Sequence[str]
    ) -> dict[str, list[Ref[Text]]]:
        if not any(source.references for source in named):
            return {}
        place += ".references"
        if split != "test" or len(named) > 1 or len(languages) < 2:
            raise InputError(f"{place}: is for a test set with one `path`, that has both languages.")
        found = {}
        for language, names in named[0].references.items():
            if language not in languages:
                raise InputError(f"{place}: this corpus has only {' and '.join(languages)}, not {language}.")
            defaults = FormatSettings(encoding=for_language(named[0].encoding, language))
            files = (sources(place, name, [language], defaults)[0] for name in as_list(names))
            found[language] = [
                self._add_read(self._finder.find(place, file, [language])[language], None) for file in files
            ]
        return found

    def _profile(self, text: Ref[Text]) -> Ref[Profiles]:
        return self._graph.add(Profile(label=self._graph.label(text), text=text))

    def _clean(self, corpus: Corpus, lines: tuple[int, int] | None) -> Corpus:
        held_out = [
            side for other in self.all if other.split != "train" and not other.evaluation_only for side in other.texts
        ]
        sides = []
        for language, text in corpus.sides.items():
            texts = dict.fromkeys(other for code, other in held_out if same_language(code, language))
            sides.append(TrainingSide(self._profile(text), list(map(self._profile, texts))))
        data = self._data
        clean = Clean(
            label=corpus.place,
            sides=sides,
            max_characters=data.max_characters,
            slice=lines,
            keep_overlap=data.keep_overlap,
        )
        return replace(corpus, clean=self._graph.add(clean))

    def _look_for(self, corpus: Corpus) -> Corpus:
        """Adds to dev or test text the step that counts its lines in the training text."""
        if corpus.clean:
            return corpus
        training = [(*side, other.clean) for other in self.all if other.clean for side in other.sides.items()]
        sides = [
            HeldOutSide(
                self._profile(text),
                [Kept(self._profile(other), keep) for code, other, keep in training if same_language(code, language)],
            )
            for language, text in (corpus.sides | corpus.references).items()
        ]
        return replace(corpus, overlap=self._graph.add(FindOverlap(label=corpus.place, sides=sides)))
