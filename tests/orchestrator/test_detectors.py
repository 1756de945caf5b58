"""Both language detectors, and the warning about a corpus's language."""

import subprocess
import sys
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langdetect import DetectorFactory, detect
from sweeps import results

from mtsweep.datasets.language import parse_language
from mtsweep.datasets.text import read_lines, stored_lines, write_lines
from mtsweep.models.translator import Translator
from mtsweep.orchestrator.metrics.learnt_detector import LINES_PER_LANGUAGE, Detector, learn_detector
from mtsweep.orchestrator.metrics.off_target import UNKNOWN, all_languages, candidates, detect_languages
from mtsweep.orchestrator.reports.corpora import blank_lines, corpus_warnings

CHINESE = ["這個問題還沒有答案。", "醫生離開學校。", "歡迎觀眾繼續發問。", "電話無法連線。"]
KOREAN = ["의사가 빨간 개를 본다.", "오늘은 날씨가 좋습니다.", "學校에 갑니다."]
ENGLISH = ["The doctor sees the red dog.", "We should go home before it rains."]


def wrong_share(detector, text):
    wrong = sum(found != label for label, lines in text.items() for found in detector.detect(lines))
    return wrong / sum(map(len, text.values()))


@pytest.fixture(scope="module")
def detector(toy_text):
    return learn_detector({language: lines[:300] for language, lines in toy_text.items()})


def test_the_learnt_detector_tells_unseen_lines_apart(detector, toy_text):
    assert detector.labels == sorted(toy_text)
    assert wrong_share(detector, {language: lines[300:] for language, lines in toy_text.items()}) == 0


def test_a_line_without_letters_or_in_a_foreign_script_is_unknown(detector):
    assert detector.detect(["", " ", "12 - 3 !", "หมอเห็นสุนัขสีแดง ok", "Врач видит собаку."]) == [UNKNOWN] * 5
    assert learn_detector({"en": ["1", ""]}).detect(["dog"]) == [UNKNOWN]
    assert learn_detector({"en": ENGLISH, "it": ["1"], "nl": []}).labels == ["en"]


@given(st.lists(st.text(), max_size=4))
def test_any_line_gets_a_label_that_its_neighbours_do_not_change(detector, lines):
    found = detector.detect(lines)
    assert found == [detector.detect([line])[0] for line in lines]
    assert set(found) <= {*detector.labels, UNKNOWN}


def test_unseen_characters_are_told_by_their_script():
    detector = learn_detector({"en": ENGLISH, "ko": KOREAN[:2], "zh": CHINESE})
    assert detector.detect(["貓吃魚", "물고기", "quiz"]) == ["zh", "ko", "en"]


def test_the_language_with_more_text_is_not_favoured():
    """Both have the same words, so each should get about half of the lines."""
    random = Random(1)
    words = ["".join(random.choices("aeioubdklmnprst", k=random.randint(2, 7))) for _ in range(300)]
    lines = [" ".join(random.choices(words, k=6)) for _ in range(2500)]
    found = learn_detector({"large": lines[:2000], "small": lines[2000:2200]}).detect(lines[2200:])
    assert 0.15 < found.count("small") / len(found) < 0.85


def test_equal_text_is_saved_as_equal_bytes(detector, toy_text, tmp_path_factory):
    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")
    detector.save(first)
    learn_detector({language: lines[:300] for language, lines in reversed(toy_text.items())}).save(second)
    assert [path.read_bytes() for path in first.iterdir()] == [path.read_bytes() for path in second.iterdir()]
    scraps = [line[:4] for lines in toy_text.values() for line in lines[:50]]
    assert Detector.load(first).detect(scraps) == detector.detect(scraps)


def test_detecting_needs_no_scikit_learn(detector, tmp_path):
    detector.save(tmp_path)
    code = f"""
import pathlib, sys
from mtsweep.orchestrator.metrics.learnt_detector import Detector
print(*Detector.load(pathlib.Path({str(tmp_path)!r})).detect(["the dog"]), "sklearn" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).split() == ["en", "False"]


def test_it_errs_on_at_most_one_percent_of_massives_references(shared_data):
    train, test = (
        {code: list(read_lines(shared_data / f"massive/{split}.{code}.gz")) for code in ("en", "it", "nl", "ro")}
        for split in ("train", "test")
    )
    detector = learn_detector({code: lines[:LINES_PER_LANGUAGE] for code, lines in train.items()})
    assert wrong_share(detector, test) <= 0.01


def test_langdetects_labels_are_those_of_its_usual_call(toy_text, monkeypatch):
    monkeypatch.setattr(DetectorFactory, "seed", 0)
    lines = [line[:12] for language in ("en", "it", "nl", "ro") for line in toy_text[language][:15]]
    assert detect_languages(lines, all_languages()) == [parse_language(detect(line)).name for line in lines]


def test_langdetect_does_not_take_chinese_for_korean():
    for among in (["en", "ko", "zh"], all_languages()):
        assert detect_languages(CHINESE + KOREAN, among) == ["zh"] * 4 + ["ko"] * 3
    assert detect_languages(CHINESE, ["en", "ko"]) == [UNKNOWN] * 4


def test_langdetects_languages_have_their_usual_names():
    assert all_languages() == [parse_language(name).name for name in all_languages()]


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("nob", "Jeg har ikke sett hunden din siden i går kveld."),
        ("no", "Jeg har ikke sett hunden din siden i går kveld."),
        ("tl", "Nakita ng doktor ang pulang aso sa labas ng bahay."),
        ("iw", "הרופא רואה את הכלב האדום."),
        ("cmn_Hans", "这个问题还没有答案。"),
    ],
)
def test_langdetect_answers_with_the_name_that_was_asked_for(code, line):
    name = parse_language(code).name
    for among in (["en", name], ["en", "nb", "no", name], None):
        assert detect_languages([line, ENGLISH[0]], candidates(name, among)) == [name, "en"]


@pytest.mark.parametrize(
    ("code", "lines", "warned"),
    [
        ("de_AT", ENGLISH, True),
        ("cmn_Hant", ENGLISH, True),
        ("fil", ENGLISH, True),
        ("zho_Hant", CHINESE, False),
        ("hin_Latn", ["Kal subah hum bazaar jaayenge aur sabzi kharidenge."], False),
    ],
)
def test_the_language_warning_takes_any_spelling(run_here, spec, code, lines, warned):
    write_lines(spec.with_name("other"), [f"{line} {number}" for number in range(40) for line in lines])
    state, _ = run_here({f"data.monolingual.{code}": "other", "sweep.pretrain": "MASS"})
    expected = [f"data.monolingual.{code}: the {code} text looks like en, wholly or in part."]
    assert list(corpus_warnings(state)) == (expected if warned else [])


@pytest.mark.parametrize("detector_name", ["learnt", "langdetect"])
def test_blank_sources_and_references_are_not_off_target(run_here, spec, monkeypatch, detector_name):
    english = stored_lines(spec.with_name("test.en"))
    write_lines(spec.with_name("test.en"), ["", " ", *english[2:]])
    write_lines(spec.with_name("test.ja"), [*stored_lines(spec.with_name("test.ja"))[:-3], "", "", ""])
    written = ["", *english[1:-3], "", "", ""]  # the first is the model's own failure
    monkeypatch.setattr(Translator, "translate", lambda _, lines, *languages: written[: len(lines)])
    sweep, _ = run_here({"sweep.pretrain": "none", "scoring.detector": detector_name})
    (row,) = results(sweep)
    assert (row["reference_off_target"], row["reference_languages"]) == (0, {"en": 28})
    assert (row["off_target"], row["output_languages"]) == (100 / 27, {"en": 26, UNKNOWN: 1})
    assert sorted(note.partition(": ")[2] for note in blank_lines(sweep)) == [
        "its 3 blank ja sources get blank outputs.",
        "scores into en leave out its 2 blank references.",
    ]
