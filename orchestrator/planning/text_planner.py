"""Plans what cells share of their text: samples, vocabularies, output layers, bunsetsu and the language detector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...datasets.language import parse_language, same_language
from ...datasets.settings import DataSettings, VocabularySettings
from ...objectives.tags import reserved_tags
from ..graph.graph import Graph
from ..graph.outputs import Ref
from ..spec.axes import count_setting
from ..spec.tasks import pair_for
from ..steps.corpora import Clean, Sample
from ..steps.evaluation import LearnDetector, LearntDetector
from ..steps.family import Family
from ..steps.japanese import Align, Bunsetsu, Parse
from ..steps.outputs import Kept, Mask, Pieces, Text, Tokens
from ..steps.text import FindPieces, LearnVocabulary, OutputLayer
from .corpora import Corpora
from .plan import Corpus

BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Selection:
    """Some lines of a corpus. `lines` is a guess at their number."""

    corpus: Corpus
    keep: Ref[Mask]
    lines: float


def _by_language(selections: Sequence[Selection], name: Callable[[str], str] = str) -> dict[str, list[Kept[Text]]]:
    texts: dict[str, dict[Kept[Text], None]] = {}
    for selection in selections:
        for code, text in selection.corpus.sides.items():
            texts.setdefault(name(code), {})[Kept(text, selection.keep)] = None
    return {language: list(found) for language, found in texts.items()}


class TextPlanner:
    """Dev and test text is an input of none of its steps."""

    def __init__(self, data: DataSettings, corpora: Corpora, graph: Graph) -> None:
        self._data, self.corpora, self._graph = data, corpora, graph
        self._everything = [self._whole(corpus) for corpus in corpora.all if corpus.clean]
        self.tags = reserved_tags(sorted(_by_language(self._everything)))

    def _whole(self, corpus: Corpus) -> Selection:
        assert corpus.clean
        start, stop = self._graph.maker(corpus.clean, Clean).slice or (0, float("inf"))
        lines = self.corpora.size(next(iter(corpus.sides.values())))[0]
        return Selection(corpus, corpus.clean, min(stop - start, lines))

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
        name, seed = "-".join(whole.corpus.sides), self._data.sample_seed
        sample = Sample(label=f"{pairs:,} pairs of {name}", keep=whole.keep, size=pairs, seed=seed, corpus=name)
        return Selection(whole.corpus, self._graph.add(sample), min(pairs, whole.lines))

    def vocabulary(self, settings: VocabularySettings, samples: Sequence[Selection]) -> Ref[Pieces]:
        """`samples` is the cell's own training text."""
        texts = _by_language(self._everything if settings.learn_from == "all" else samples)
        label = f"{settings.size:,} pieces for {', '.join(sorted(texts))}"
        return self._graph.add(LearnVocabulary(label=label, texts=texts, vocabulary=settings, tags=self.tags))

    def prepared(self, family: Family, text: Ref[Text]) -> Ref[Tokens]:
        return self._graph.add(family.prepare(text, self._graph.label(text)))

    def output_layer(self, family: Family, languages: Sequence[str]) -> Ref[OutputLayer]:
        """The pieces in all the training and monolingual text of these languages, whatever a cell uses of it."""
        texts = [
            Kept(self.prepared(family, kept.text), kept.keep)
            for code, found in _by_language(self._everything).items()
            if any(same_language(code, language) for language in languages)
            for kept in found
        ]
        return self._graph.add(FindPieces(label=", ".join(languages), texts=texts))

    def bunsetsu(self, language: str, vocabulary: Ref[Pieces], heads: bool) -> Ref[Bunsetsu]:
        """Of Japanese monolingual text."""
        text = self.corpora.monolingual[language].sides[language]
        label, (lines, each) = self._graph.label(text), self.corpora.size(text)
        parses = self._graph.add(Parse.of(text, label, self._data, heads, lines * each))
        return self._graph.add(Align(label=label, text=text, parses=parses, vocabulary=vocabulary))

    @cached_property
    def detector(self) -> Ref[LearntDetector]:
        texts = _by_language(self._everything, lambda code: parse_language(code).label)
        return self._graph.add(LearnDetector(label=", ".join(sorted(texts)), texts=texts))
