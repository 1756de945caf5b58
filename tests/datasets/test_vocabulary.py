import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.settings import VocabularySettings
from mtsweep.datasets.text import read_lines
from mtsweep.datasets.typology import feature_vector
from mtsweep.datasets.vocabulary import FIRST_BYTE, Vocabulary, learn_vocabulary


@given(st.text() | st.text(" ▁犬はの。aT１（）ｶﾞ"))
@example("（１２３）ｶﾞ…！？～")
@example("  two  spaces ")
@example("<2it> <mask> </s> <unk>")
@example("犬 は 走る 。")
def test_any_text_survives_and_stays_text(vocabulary, line):
    (tokens,) = vocabulary.encode([line])
    assert vocabulary.decode(tokens) == line
    assert all(FIRST_BYTE <= token < vocabulary.pieces for token in tokens)
    assert sum(vocabulary.byte_lengths[token] for token in tokens) - len(line.encode()) in (0, 1)


@pytest.mark.parametrize("name", ["ntrex/test.ja.gz", "ntrex/test.ro.gz", "kyoto-wiki-ja-en/test.en.gz"])
def test_real_references_survive(vocabulary, shared_data, name):
    lines = list(read_lines(shared_data / name))
    assert [vocabulary.decode(tokens) for tokens in vocabulary.encode(lines)] == lines


def test_the_first_word_looks_like_the_others(vocabulary):
    def pieces(line):
        return [vocabulary.name(token) for token in vocabulary.encode([line])[0]]

    assert pieces("dog dog") == ["▁dog", "▁dog"]
    assert pieces("先生は犬を見る。") == ["先生", "は", "犬", "を", "見る", "。"]
    assert pieces("犬 犬") == 2 * pieces("犬 犬")[:2]


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_a_small_corpus_gives_a_smaller_vocabulary_and_always_the_same(toy_text, tmp_path, algorithm):
    saved = []
    for _ in range(2):
        learn_vocabulary(toy_text, ["<mask>"], VocabularySettings(size=32_000, algorithm=algorithm)).save(tmp_path)
        saved.append((tmp_path / "pieces.model").read_bytes())
    assert saved[0] == saved[1]
    loaded = Vocabulary.load(tmp_path)
    assert 300 < loaded.pieces < 5000
    assert loaded.tags == {"<mask>": loaded.pieces}


def test_a_size_below_the_alphabet_names_the_setting(toy_text):
    with pytest.raises(InputError, match=r"vocabulary\.size: 300 is too small"):
        learn_vocabulary(toy_text, [], VocabularySettings(size=300))


@pytest.mark.parametrize(
    ("language", "counts"),
    [("en", (33, 65, 5)), ("it", (24, 50, 29)), ("nl", (23, 43, 37)), ("ro", (25, 44, 34)), ("jpn", (31, 56, 16))],
)
def test_typology_is_present_absent_and_unknown(language, counts):
    assert tuple(feature_vector(language, "syntax_wals").count(value) for value in (1, -1, 0)) == counts


def test_a_language_without_typology_is_refused():
    with pytest.raises(InputError, match="no features for 'qqq'"):
        feature_vector("qqq", "syntax_wals")


def test_a_small_language_gets_its_share_of_the_pieces(toy_text):
    text = {"en": toy_text["en"] * 30, "ja": toy_text["ja"]}
    settings = VocabularySettings(size=520, character_coverage=1)
    lopsided, even = (learn_vocabulary(sample, [], settings) for sample in (text, text | {"en": toy_text["en"]}))
    assert lopsided.encode(toy_text["ja"]) == even.encode(toy_text["ja"])
