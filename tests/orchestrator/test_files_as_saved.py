"""A file as people and other tools save it gives the clean file's result, or is refused with its cause."""

import json
import logging
import unicodedata
from pathlib import Path

import pytest
from sacrebleu.metrics import BLEU, CHRF

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.orchestrator import api

PAIR = "data.parallel.ja-en"
ONE_CELL = {"sweep.pretrain": "none"}
REFERENCES = [f"The café isn't open on day {day}, so we stay at home." for day in range(12)]
OUTPUT = [f"The café isn't open on day {day}, and we stay in." for day in range(12)]


def each(change):
    return lambda lines: [change(line) for line in lines]


def numbered(template):
    return lambda lines: [template.format(number, line) for number, line in enumerate(lines)]


def as_sgml(lines, document="a"):
    return [f'<tstset><doc docid="{document}">', *numbered('<seg id="{}">{}</seg>')(lines), "</doc></tstset>"]


decomposed = each(lambda line: unicodedata.normalize("NFD", line))
PIECES = {
    "bpe": each(lambda line: line.replace("e", "e@@ ", 1)),
    "sentencepiece": each(lambda line: "▁" + line.replace(" ", " ▁")),
    "wordpiece": each(lambda line: line.replace("h", " ##h", 1)),
}


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def row(references, output, language="en", saved_as="utf-8", **reading):
        write_lines(Path("ref"), references)
        Path("out").write_bytes("".join(f"{line}\n" for line in output).encode(saved_as))
        return json.loads(api.compare("ref", ["out"], language, reading=reading, format="json"))[0]

    return row


@pytest.mark.parametrize(
    ("references", "output", "reading"),
    [
        (as_sgml(REFERENCES), as_sgml(OUTPUT), {}),
        (as_sgml(REFERENCES), OUTPUT, {}),
        (REFERENCES, [json.dumps(OUTPUT)], {"format": "text,json"}),
        (REFERENCES, [json.dumps({"en": "?", "mt": line}) for line in OUTPUT], {"column": "mt"}),
        (REFERENCES, numbered("D-{}\t-0.5\t{}")(OUTPUT), {"column": "3"}),
        (REFERENCES, ["n\tMine", *numbered("{}\t{}")(OUTPUT)], {"column": 2, "header": True}),
        (REFERENCES, OUTPUT, {"saved_as": "utf-16", "encoding": "utf-8,utf-16"}),
    ],
    ids=["sgml", "sgml and text", "json", "jsonl", "fairseq", "header", "utf-16"],
)
def test_compare_reads_what_a_sweep_reads(compare, references, output, reading):
    assert compare(references, output, **reading)["bleu"] == BLEU().corpus_score(OUTPUT, [REFERENCES]).score


REFUSED = {
    "nfd": (decomposed(OUTPUT), {}, r"out has its accents and marks apart \(NFD\), unlike ref"),
    "escapes": ([line.replace("'", " &apos;") for line in OUTPUT], {}, "out has escapes"),
    "tokens": ([line.replace(",", " ,").replace(".", " .") for line in OUTPUT], {}, "out is tokenised"),
    "tags": ([f"<pad> {line}</s>" for line in OUTPUT], {}, "out has a model's tags"),
    "scores": (numbered("D-{}\t-0.5\t{}")(OUTPUT), {}, "out: is a table.*`--column N`"),
    "batch order": (numbered("D-{}\t-0.5\t{}")(OUTPUT)[::-1], {"column": 3}, "out is fairseq's log"),
    "n-best": (numbered("{} ||| {} ||| -0.5")(OUTPUT), {}, "out: its lines .*`--read-as text`"),
    "excel": ([f'"{line}"' for line in OUTPUT], {}, "out: .* quoted .*`--read-as csv`"),
    "utf-16": (OUTPUT, {"saved_as": "utf-16"}, "out, line 1: .*UTF-16.*`--encoding utf-16`"),
    "its input": ([json.dumps({"en": line, "mt": "?"}) for line in REFERENCES], {}, "holds the references"),
    "overlong": (["x" * 125_000, *OUTPUT[1:]], {}, "out, line 1: longer than the limit"),
    "no table": (OUTPUT, {"header": True}, "are for tables"),
    "three values": (OUTPUT, {"encoding": "utf-8,utf-8,utf-8"}, "one for each of the 2 files"),
    "no encoding": (OUTPUT, {"encoding": "utf-9"}, "--encoding: 'utf-9' is unknown"),
}


@pytest.mark.parametrize(("output", "reading", "message"), REFUSED.values(), ids=REFUSED)
def test_compare_refuses_with_a_fix_that_it_has(compare, output, reading, message):
    with pytest.raises(InputError, match=message) as refusal:
        compare(REFERENCES, output, **reading)
    assert "spec" not in str(refusal.value)


def test_compare_refuses_other_documents(compare):
    with pytest.raises(InputError, match=r"ref has document a .* out has document b"):
        compare(as_sgml(REFERENCES), as_sgml(OUTPUT, "b"))


@pytest.mark.parametrize("split", PIECES.values(), ids=PIECES)
def test_compare_scores_pieces_only_if_they_are_called_text(compare, split):
    references, output = split(REFERENCES), split(OUTPUT)
    with pytest.raises(InputError, match=r"ref is still in subword pieces.*`--read-as verbatim`"):
        compare(references, output)
    assert compare(references, output, format="verbatim")["bleu"] == BLEU().corpus_score(output, [references]).score


@pytest.mark.parametrize(
    "change",
    [decomposed, each(lambda line: line.replace("'", " &apos;").replace(".", " .")), lambda lines: ["a@@ b", *lines]],
    ids=["nfd", "moses", "one stray mark"],
)
def test_compare_takes_files_that_are_written_alike(compare, change):
    references, output = change(REFERENCES), change(OUTPUT)
    assert compare(references, output)["bleu"] == BLEU().corpus_score(output, [references]).score


def test_compare_leaves_out_blank_references_and_says_so(compare, caplog):
    with caplog.at_level(logging.WARNING):
        row = compare(["", *REFERENCES], ["Nothing to match here.", *OUTPUT])
    assert (row["bleu"], row["chrf"]) == tuple(m.corpus_score(OUTPUT, [REFERENCES]).score for m in (BLEU(), CHRF()))
    assert row["blank_references"] == 1
    assert "blank reference are left out of the scores: 1" in caplog.text
    with pytest.raises(InputError, match="ref: 11 of its 12 lines are blank"):
        compare([REFERENCES[0], *[""] * 11], OUTPUT)


@pytest.mark.parametrize(
    ("language", "tokenize", "reference", "output"),
    [
        ("km", "char", "ឆ្មាដេកលើកៅអី", "ឆ្មាដេកលើតុ"),
        ("lao", "char", "ແມວນອນເທິງຕັ່ງ", "ແມວນອນເທິງໂຕະ"),
        ("ko-KR", "ko-mecab", "고양이는 의자에서 잠을 잡니다.", "고양이가 의자에서 잠을 잡니다."),
    ],
)
def test_compare_takes_the_tokeniser_of_the_language(compare, language, tokenize, reference, output):
    expected = BLEU(tokenize=tokenize).corpus_score([output], [[reference]]).score
    assert compare([reference], [output], language)["bleu"] == expected > 0
    with pytest.raises(InputError, match="Check --lang"):
        compare([reference], [output], "en")


@pytest.fixture
def rewrite(spec):
    """Changes the lines of one of the toy sweep's files, and returns them as they were."""

    def change_file(name, change):
        write_lines(spec.with_name(name), change(lines := stored_lines(spec.with_name(name))))
        return lines

    return change_file


def corpus_at(state, place):
    return next(corpus for corpus in state.plan.corpora if corpus.place == place)


def test_a_pairs_columns_hold_for_each_languages_table(run_here, rewrite):
    sentences = {language: rewrite(f"test.{language}", numbered("SNT.{}\t{}")) for language in ("ja", "en")}
    state, _ = run_here(ONE_CELL | {f"{PAIR}.columns": {"ja": 2, "en": 2}})  # train and dev are plain
    sides = corpus_at(state, f"{PAIR}.test").sides
    assert {language: list(state[read]) for language, read in sides.items()} == sentences


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        *(("train.en", split, "train.en is still in subword pieces") for split in PIECES.values()),
        ("train.en", lambda lines: lines[:250] + PIECES["bpe"](lines[250:]), "subword pieces"),
        ("test.en", PIECES["bpe"], "test.en is still in subword pieces.*`format: verbatim`"),
        ("test.ja", decomposed, r"test.ja has its accents .* unlike the ja text of data.parallel.ja-en.train"),
        ("train.ja", decomposed, r"ja-en.train has its accents .* unlike \S*dev.ja"),
        ("mono.en", numbered("{}\t{}"), "mono.en: is a table.*`columns: {en: N}`"),
        ("test.en", each(lambda line: f'"Well, {line}"'), "test.en: .* quoted .*`format: csv`"),
        ("test.en", each(lambda line: ""), "test.en: 30 of its 30 lines are blank"),
        ("test.en", lambda lines: [*lines[:-1], "x" * 125_000], "test.en, line 30: longer than the limit"),
        ("dev.en", lambda lines: [*lines[:-1], "so " * 1400], "dev.en, line 20: has 4,200 bytes; the limit for dev"),
    ],
)
def test_a_sweep_refuses_text_that_would_give_a_wrong_score(run_here, rewrite, name, change, message):
    rewrite(name, change)
    with pytest.raises(InputError, match=message):
        run_here()


def test_a_sweep_takes_marks_that_are_called_text(run_here, rewrite):
    rewrite("test.en", PIECES["bpe"])
    state, _ = run_here(ONE_CELL | {f"{PAIR}.test": {"path": "test.{lang}", "format": "verbatim"}})
    assert "@@ " in "".join(state[corpus_at(state, f"{PAIR}.test").sides["en"]])


def test_an_overlong_training_line_is_dropped_and_counted(run_here, rewrite):
    for name in ("train.en", "mono.ja"):
        rewrite(name, lambda lines: [*lines[:-1], "猫が寝る。" * 8_400])
    state, _ = run_here({"sweep.pretrain": "JASS"})
    for place in (f"{PAIR}.train", "data.monolingual.ja"):
        assert state[corpus_at(state, place).clean].dropped == {"too long": 1}


def test_a_table_that_a_spreadsheet_saved_is_refused_until_its_format_is_stated(run_here, spec):
    write_lines(spec.with_name("sheet.txt"), ["ja\ten", 'はい、猫。\t"Yes, a ""cat""."', "犬だ。\tA dog."])
    with pytest.raises(InputError, match=r"sheet.txt: .*`format: csv`"):
        api.plan(spec, spec.parent / "out", changes={f"{PAIR}.test": "sheet.txt"})
    state, _ = run_here(ONE_CELL | {f"{PAIR}.test": {"path": "sheet.txt", "format": "csv"}})
    read = corpus_at(state, f"{PAIR}.test").sides["en"]
    assert list(state[read]) == ['Yes, a "cat".', "A dog."]
