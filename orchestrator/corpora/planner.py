"""Plans the steps that read, measure and clean each corpus of a spec."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ...datasets.errors import InputError
from ...datasets.language import parse_language, same_language
from ...datasets.settings import DataSettings, Files, FormatSettings
from ..plan import Corpus
from ..planning.axes import count_setting
from ..planning.step_list import Steps
from ..planning.tasks import LANGUAGE, Task, languages_of, pair_for, used_splits
from .entries import named_sets, sources
from .files import Finder, Found


class Corpora:
    def __init__(self, data: DataSettings, tasks: Sequence[Task], finder: Finder, steps: Steps) -> None:
        """Of the parallel text, only what the `tasks` use is read: the rest must not change their results."""
        self._data, self._finder, self._steps = data, finder, steps
        self._used = used_splits(data, tasks)
        self._found: dict[str, list[Found]] = {}
        self.size = cache(self._size)
        self._parallel: dict[tuple[str, str], list[Corpus]] = {}
        self.monolingual: dict[str, Corpus] = {}
        for split in ("dev", "test", "train"):  # training text is cleaned against the other two
            for pair in sorted(data.parallel):
                self._parallel[pair, split] = self._split_of(pair, split)
        limit = count_setting("data.monolingual_lines", data.monolingual_lines)
        for language, written in sorted(data.monolingual.items()):
            place = f"data.monolingual.{language}"
            if not re.fullmatch(LANGUAGE, language):
                raise InputError(f"{place}: give a language code, such as ja, and its files.")
            corpus = self._read(place, "train", written, [language], FormatSettings(), limit)
            self.monolingual[language] = self._clean(corpus, None)
        self._parallel = {key: [self._look_for(corpus) for corpus in own] for key, own in self._parallel.items()}
        self.languages = sorted({language for corpus in self.all for language in corpus.sides})

    @property
    def all(self) -> list[Corpus]:
        return [corpus for own in self._parallel.values() for corpus in own] + list(self.monolingual.values())

    def parallel(self, direction: str, split: str) -> list[Corpus]:
        """Only `test` can have several."""
        return self._parallel[pair_for(self._data, direction, split) or direction, split]

    def _size(self, read: str) -> tuple[float, float]:
        """Roughly how many lines a read step gives, and how many bytes each."""
        lines, each = self._finder.size(self._found[read])
        return min(lines, self._steps.by_id[read].settings["limit"] or lines), each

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
        corpora = [
            replace(self._read(f"{place}.{name}" if name else place, split, files, languages, settings), name=name)
            for name, files in sets.items()
        ]
        return [self._clean(corpus, settings.slice) if split == "train" else corpus for corpus in corpora]

    def _add_read(self, found: list[Found], limit: int | None) -> str:
        label = ", ".join(dict.fromkeys(one.name for one in found))
        read = self._steps.add_read(label, [one.file for one in found], [one.reading for one in found], limit)
        self._found[read] = found
        self.size(read)  # refuses a file that starts wrongly, before Ray does any work
        return read

    def _read(
        self,
        place: str,
        split: str,
        written: Files,
        languages: Sequence[str],
        defaults: FormatSettings,
        limit: int | None = None,
    ) -> Corpus:
        own = sources(place, written, languages, defaults)
        evaluation_only = any(source.evaluation_only for source in own)
        if evaluation_only and (split != "test" or not all(source.evaluation_only for source in own)):
            raise InputError(f"{place}: `evaluation_only` is for a whole test set.")
        by_source = [self._finder.find(place, source, languages) for source in own]
        sides, references, surveys = {}, {}, {}
        for language in sorted(languages):
            found = [one for files in by_source for one in files[language]]
            sides[language] = self._add_read(found, limit)
            if (
                split == "test"
                and parse_language(language).is_japanese
                and any(one.reading.reader == "aspec" for one in found)
            ):
                # WAT translates ASPEC's test sentences with their dates, and scores against them without.
                dated = [replace(one, reading=replace(one.reading, dates=True)) for one in found]
                references[language], sides[language] = sides[language], self._add_read(dated, limit)
            inputs = {"text": sides[language], "profile": self._profile(sides[language])}
            surveys[language] = self._steps.add("survey", self._steps.by_id[sides[language]].label, inputs)
        return Corpus(place, split, sides, surveys=surveys, evaluation_only=evaluation_only, references=references)

    def _profile(self, read: str) -> str:
        return self._steps.add("profile", self._steps.by_id[read].label, {"text": read})

    def _clean(self, corpus: Corpus, lines: tuple[int, int] | None) -> Corpus:
        held_out = [other for other in self.all if other.split != "train" and not other.evaluation_only]
        inputs = {language: self._profile(read) for language, read in corpus.sides.items()}
        for language in corpus.sides:
            reads = [
                read
                for other in held_out
                for code, read in (*other.sides.items(), *other.references.items())
                if same_language(code, language)
            ]
            inputs |= {f"{language} held out {n}": self._profile(read) for n, read in enumerate(dict.fromkeys(reads))}
        clean = self._steps.add(
            "clean",
            corpus.place,
            inputs,
            languages=list(corpus.sides),
            max_characters=self._data.max_characters,
            slice=lines,
            keep_overlap=self._data.keep_overlap,
        )
        return replace(corpus, clean=clean)

    def _look_for(self, corpus: Corpus) -> Corpus:
        """Adds to dev or test text the step that counts its lines in the training text."""
        if corpus.clean:
            return corpus
        inputs, corpora = {}, {}
        for language, read in (corpus.sides | corpus.references).items():
            inputs[language] = self._profile(read)
            training = [
                (text, other.clean)
                for other in self.all
                for code, text in other.sides.items()
                if other.clean and same_language(code, language)
            ]
            corpora[language] = len(training)
            for index, (text, keep) in enumerate(training):
                inputs |= {f"{language} training {index}": self._profile(text), f"{language} keep {index}": keep}
        return replace(corpus, overlap=self._steps.add("overlap", corpus.place, inputs, corpora=corpora))
