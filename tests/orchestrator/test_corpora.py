"""From the names in a spec to the lines that are trained and tested on, and what is said of them."""

import gzip
import hashlib
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sweeps import markdown_report, results, tracked_runs

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.text import stored_lines, write_lines
from mtsweep.orchestrator import api
from mtsweep.orchestrator.reports.corpora import corpus_warnings

PAIR = "data.parallel.ja-en"
ONE_CELL = {"sweep.pretrain": "none"}


def text_of(state, place, language):
    (corpus,) = (corpus for corpus in state.plan.corpora if corpus.place == place)
    return list(state[corpus.sides[language]])


def pairs_of(spec, split):
    return list(zip(*(stored_lines(spec.with_name(f"{split}.{language}")) for language in ("ja", "en")), strict=True))


def test_the_same_text_in_another_form_trains_nothing(run_here, spec):
    run_here(ONE_CELL)
    pairs, folder = pairs_of(spec, "train"), spec.parent
    write_lines(folder / "[all].tsv", (f"{number}\t{en}\t{ja}" for number, (ja, en) in enumerate(pairs)))
    for part, rows in (("a/1", pairs[:100]), ("a/2", pairs[100:110]), ("b/1", pairs[110:])):
        (folder / part).parent.mkdir(exist_ok=True)
        for language, lines, encoding in zip(("ja", "en"), zip(*rows, strict=True), ("euc-jp", "utf-8"), strict=True):
            (folder / f"{part}.{language}.gz").write_bytes(gzip.compress("\r\n".join(lines).encode(encoding)))
    forms = [
        {"path": "[all].tsv", "columns": {"en": 2, "ja": 3}},
        {"ja": "train.ja", "en": "train.en"},
        {"path": "**/?.{lang}.gz", "encoding": {"ja": "euc-jp"}},
        [{"path": name, "encoding": "euc-jp"} for name in ("a/*.{lang}.gz", "b/1.{lang}")],
    ]
    for form in forms:
        assert run_here(ONE_CELL | {f"{PAIR}.train": form})[1] == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train": {"path": "train.{lang}", "colums": {}}}, "train.colums: no such setting. Did you mean `columns`"),
        ({"train": {"format": "tsv"}}, "ja-en.train.path: is required"),
        ({"train": {"path": {"ja": "train.ja"}}}, "train.path: has nothing for en"),
        ({"train": {"path": "a", "columns": {"ja": 0, "en": 1}}}, "counting from 1"),
        ({"encoding": "ebcdic-jp"}, "'ebcdic-jp' is unknown"),
        ({"format": "xliff"}, "ja-en.format: should be 'text', 'verbatim'"),
        ({"train": {"path": "train.{lang}", "evaluation_only": True}}, "is for a whole test set"),
        ({"train": {"path": "train.{lang}", "sha256": "0" * 64}}, "train.ja has the checksum"),
        ({"train": "http://127.0.0.1:1/train.{lang}"}, "a URL needs its checksum"),
        ({"train": "http://me:secret@127.0.0.1:1/train.{lang}"}, "holds a password"),
        ({"train": "[mt]*.{lang}"}, "more.ja has no partner in en"),
        ({"train": {"path": "train.{lang}", "columns": {"ja": 2, "en": 2}}}, "no column 2.* `format: text`"),
        ({"test": {"a/b": "test.{lang}"}}, "name a test set with"),
        ({"cap": "few"}, "cap: 'few' is not understood"),
    ],
)
def test_a_mistake_in_a_source_names_its_place(planned, spec, changes, message):
    write_lines(spec.with_name("more.ja"), ["猫"])
    with pytest.raises(InputError, match=message):
        planned({f"{PAIR}.{name}": value for name, value in changes.items()})


@pytest.fixture
def server(spec, tmp_path, monkeypatch):
    """Serves the toy corpus on loopback. Yields its address, and the list of paths asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    monkeypatch.setenv("MTSWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=spec.parent)) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}", asked
        http.shutdown()


def test_a_url_is_downloaded_once_and_checked(run_here, planned, spec, server, tmp_path):
    address, asked = server
    sums = {side: hashlib.sha256(spec.with_name(f"dev.{side}").read_bytes()).hexdigest() for side in ("ja", "en")}
    source = {"path": address + "/dev.{lang}", "sha256": sums}
    for bad, message in (({"sha256": "0" * 64}, "does not match"), ({"path": f"{address}/gone"}, "404")):
        with pytest.raises(InputError, match=f"ja-en.dev: cannot download .*{message}"):
            planned({f"{PAIR}.dev": source | bad})
    assert not [path for path in tmp_path.glob("cache/**/*") if path.is_file()]
    asked.clear()
    state, _ = run_here(ONE_CELL | {f"{PAIR}.dev": source})
    assert text_of(state, f"{PAIR}.dev", "en") == stored_lines(spec.with_name("dev.en"))
    api.plan(spec, tmp_path / "another sweep", changes={f"{PAIR}.dev": source})
    assert asked == ["/dev.ja", "/dev.en"]
    next(tmp_path.glob("cache/*/dev.en")).write_text("damaged")
    assert run_here(ONE_CELL | {f"{PAIR}.dev": source})[1] == []
    assert asked[2:] == ["/dev.en"]
    (tmp_path / "other").mkdir()
    write_lines(tmp_path / "other" / "dev.ja", ["猫"])
    with pytest.raises(InputError, match="does not match"):  # though a file of this name and checksum is at hand
        planned({f"{PAIR}.dev": source | {"path": address + "/other/dev.{lang}"}})


def test_named_test_sets_are_scored_apart_and_one_can_leave_training_alone(run_here, spec, toy_text):
    alone = results(run_here({"training.max_steps": 60})[0])
    for language in ("ja", "en"):
        write_lines(spec.with_name(f"seen.{language}"), toy_text[language][295:305])  # five of train, five of dev
    sets = {"main": "test.{lang}", "seen": {"path": "seen.{lang}", "evaluation_only": True}}
    state, done = run_here({f"{PAIR}.test": sets, "training.max_steps": 60})
    assert not {"clean", "vocabulary", "pretrain", "train"} & set(done)
    rows = results(state)
    assert [row["test_set"] for row in rows] == ["main", "seen", "main", "seen"]
    for name in ("bleu", "p_value", "model", "hypotheses"):
        assert [row[name] for row in rows[::2]] == [row[name] for row in alone]
    assert len(stored_lines(state.store.out / rows[1]["hypotheses"])) == 10
    assert rows[3]["p_value"] is not None
    assert tracked_runs(state)[-1].metrics["bleu/ja-en/seen"] == rows[3]["bleu"]
    report = markdown_report(state)
    assert re.search(r"\| ja-en main 100 +\| ja-en seen 100 ", report)
    assert re.search(r"\| ja-en.test.seen +\| 10 +\| 10 .*\| 5 \(5\) ", report)
    assert "ja-en.test.seen is evaluation-only, and 5 of its lines are in the training text" in report


def test_plan_and_report_show_each_corpus(run_here, spec, toy_text):
    lines = stored_lines(spec.with_name("train.en"))
    write_lines(spec.with_name("train.en"), ["", "x" * 1001, toy_text["en"][320], toy_text["en"][320], *lines[4:]])
    changes = ONE_CELL | {"data.monolingual_lines": 40}
    state, _ = run_here(changes)
    for text in (markdown_report(state), api.plan(spec, state.store.out, changes=changes)):
        rows = {row[1]: row[2:7] for line in text.split("\n") if len(row := re.split(r" *\| *", line)) == 8}
        assert rows["ja-en.train"][:3] == ["300", "296", "1 empty, 1 too long, 2 in dev or test"]
        assert re.fullmatch(r"en \d\d \(1,001\), ja \d+ \(\d+\)", rows["ja-en.train"][3])
        assert (rows["ja-en.test"][:2], rows["ja-en.test"][4]) == (["30", "30"], "1 (0)")
        assert rows["monolingual.ja"][0] == "40"
        assert "data.monolingual.ja: reading stopped at data.monolingual_lines." in text


def test_sides_in_the_wrong_language_get_a_warning(run_here, spec, toy_text):
    assert list(corpus_warnings(run_here(ONE_CELL)[0])) == []
    write_lines(spec.with_name("mono.en"), toy_text["en"][350:475] + toy_text["it"][475:600])
    state, _ = run_here(ONE_CELL | {f"{PAIR}.train": {"ja": "train.en", "en": "train.ja"}})
    assert list(corpus_warnings(state)) == [
        "data.parallel.ja-en.train: the sides look swapped.",
        "data.monolingual.en: the en text looks like it, wholly or in part.",
    ]
    assert "- Warning: data.parallel.ja-en.train: the sides look swapped." in markdown_report(state)


def test_three_letter_codes_and_columns_of_numbers_are_checked_too(run_here, spec):
    write_lines(spec.with_name("ids"), map(str, range(10**6, 10**6 + 300)))
    files = {split: {"eng": f"{split}.en", "ita": f"{split}.it"} for split in ("dev", "test")}
    files["train"] = {"eng": "train.it", "ita": "train.en"}
    pairs = {"data.parallel.eng-ita": files, "data.monolingual.en": "ids", "sweep.task": ["ja-en", "eng-ita"]}
    assert list(corpus_warnings(run_here(ONE_CELL | pairs)[0])) == [
        "data.parallel.eng-ita.train: the sides look swapped.",
        "data.monolingual.en: the en text looks like no language, wholly or in part.",
    ]


def test_sides_with_other_segments_are_refused(run_here, spec):
    for language, ids in (("ja", (1, 2)), ("en", (1, 3))):
        segments = "".join(f'<seg id="{number}">{language}{number}</seg>' for number in ids)
        spec.with_name(f"{language}.sgm").write_text(f'<srcset><doc docid="a">{segments}</doc></srcset>')
    with pytest.raises(InputError, match=r"the sides do not match. Where .*en.sgm has document a"):
        run_here({f"{PAIR}.test": "{lang}.sgm"})


def test_every_test_line_gets_an_output_line_or_the_set_is_refused(run_here, spec):
    lines = ["", "<2it> <mask>", "猫\u2028犬\r鳥", "猫" * 1100]
    write_lines(spec.with_name("odd.ja"), lines)
    write_lines(spec.with_name("odd.en"), ["a", "", "c", "d"])
    changes = ONE_CELL | {f"{PAIR}.test": "odd.{lang}", "decoding": {"beam": 1, "max_length_ratio": 0.01}}
    state, _ = run_here(changes)
    assert len(stored_lines(state.store.out / results(state)[0]["hypotheses"])) == 4
    write_lines(spec.with_name("odd.ja"), [*lines[:3], "鬱" * 1400])
    with pytest.raises(InputError, match=r"odd.ja: sentence 4 has 4,200 tokens"):
        run_here(changes)
