"""Plans the steps from checked corpora to token arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...datasets.language import same_language
from ...datasets.settings import DataSettings, VocabularySettings
from ...objectives.tags import reserved_tags
from ..corpora.planner import Corpora
from ..plan import Corpus
from .axes import count_setting
from .step_list import Steps
from .tasks import pair_for

BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Selection:
    """Some lines of a corpus: `keep` is the step that makes their mask, and `lines` a guess at their number."""

    corpus: Corpus
    keep: str
    lines: float


class TextPlanner:
    def __init__(self, data: DataSettings, corpora: Corpora, steps: Steps) -> None:
        self._data, self.corpora, self._steps = data, corpora, steps

    def _whole(self, corpus: Corpus) -> Selection:
        assert corpus.clean
        start, stop = self._steps.by_id[corpus.clean].settings["slice"] or (0, float("inf"))
        return Selection(
            corpus, corpus.clean, min(stop - start, self.corpora.size(next(iter(corpus.sides.values())))[0])
        )

    def tokens(self, selection: Selection, language: str) -> float:
        """A guess, for the plan's cost."""
        return max(1, selection.lines * self.corpora.size(selection.corpus.sides[language])[1] / BYTES_PER_TOKEN)

    def monolingual(self) -> dict[str, Selection]:
        return {language: self._whole(corpus) for language, corpus in self.corpora.monolingual.items()}

    def sample(self, direction: str, size: int | None) -> Selection:
        whole = self._whole(self.corpora.parallel(direction, "train")[0])
        pair = pair_for(self._data, direction, "train") or direction
        cap = count_setting(f"data.parallel.{pair}.cap", self._data.parallel[pair].cap)
        pairs = min(filter(None, (size, cap)), default=None)
        if pairs is None:
            return whole
        name = "-".join(whole.corpus.sides)
        settings = {"size": pairs, "seed": self._data.sample_seed, "corpus": name}
        keep = self._steps.add("sample", f"{pairs:,} pairs of {name}", {"keep": whole.keep}, **settings)
        return Selection(whole.corpus, keep, min(pairs, whole.lines))

    def _everything(self) -> list[Selection]:
        return [self._whole(corpus) for corpus in self.corpora.all if corpus.clean]

    def vocabulary(self, settings: VocabularySettings, samples: Sequence[Selection]) -> str:
        """Dev and test text is never an input. `samples` is the cell's own training text."""
        everything = self._everything()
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

    def pieces(self, languages: Sequence[str], vocabulary: str) -> str:
        """Those in all the training and monolingual text of these languages, whatever a cell uses of it."""
        texts = [
            (self.encode(selection.corpus, code, vocabulary), selection.keep)
            for selection in self._everything()
            for code in selection.corpus.sides
            if any(same_language(code, language) for language in languages)
        ]
        inputs = {}
        for index, (tokens, keep) in enumerate(texts):
            inputs |= {f"tokens {index}": tokens, f"keep {index}": keep}
        return self._steps.add("pieces", ", ".join(languages), inputs, corpora=len(texts))

    def bunsetsu(self, language: str, vocabulary: str, heads: bool) -> str:
        """Of Japanese monolingual text. Parses are character offsets, so they outlive a change of vocabulary."""
        read = self.corpora.monolingual[language].sides[language]
        inputs = {"text": read, "parses": self._steps.add_parse(read, self._data, heads), "vocabulary": vocabulary}
        return self._steps.add("align", self._steps.by_id[read].label, inputs)
