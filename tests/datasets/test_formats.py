"""Each format gives its sentences exactly, however the file was saved, or names the line that it cannot read."""

import codecs
import csv
import gzip
import io
import json
import tracemalloc
from xml.sax.saxutils import escape

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from sacrebleu.dataset.wmt_xml import WMTXMLDataset

from mtsweep.datasets.errors import InputError
from mtsweep.datasets.formats import estimate_size, reading, sentences
from mtsweep.datasets.formats.reading import File, Reading
from mtsweep.datasets.formats.recognition import recognise
from mtsweep.datasets.settings import FormatSettings

PAIRS = [
    ("猫が寝る。", 'The cat "sleeps", and; snores.'),
    ('"引用', '"An open quote'),
    ("<2it> と <mask>", "R&D <b> a\u2028b\x85c"),
    ("null", "NA"),
]
NUMBERED = {"columns": {"ja": 1, "en": 2}}


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def as_tmx(units, declaration=""):
    tuvs = ("".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit) for unit in units)
    return f"{declaration}<tmx><header/><body>\n" + "".join(f"<tu>{unit}</tu>\n" for unit in tuvs) + "</body></tmx>\n"


def as_wmt(*documents):
    def side(tag, lines):
        segs = "".join(f'<seg id="{number}">{line}</seg>\n' for number, line in enumerate(lines, 1))
        return f"<{tag}><p>{segs}</p></{tag.split()[0]}>"

    body = (f'<doc id="d" origlang="ja" {more}>{"".join(side(*s) for s in sides)}</doc>' for more, *sides in documents)
    return f"<?xml version='1.0'?>\n<dataset id='x'><collection>{''.join(body)}</collection></dataset>\n"


def as_dialogues(pairs):
    talks = [{"id": "a", "turns": [{"en_speaker": "Ann", "en_sentence": en, "ja_sentence": ja}]} for ja, en in pairs]
    return json.dumps(talks, indent=2) + "\n"


WRITERS = {
    "a.tsv": lambda pairs: "".join(f"{n}\t{en}\t{ja}\n" for n, (ja, en) in enumerate([("JA", "en"), *pairs])),
    "a.csv": lambda pairs: as_csv([("ja", "en"), *pairs]),
    "semicolons.csv": lambda pairs: as_csv([("My corpus",), (), ("ja", "en"), *pairs, ("", "")], delimiter=";"),
    "a.jsonl": lambda pairs: "".join(json.dumps({"translation": {"en": en, "ja": ja}}) + "\n" for ja, en in pairs),
    "flat": lambda pairs: "".join(json.dumps({"en": en, "ja": ja}, ensure_ascii=False) + "\n" for ja, en in pairs),
    "array.json": lambda pairs: json.dumps([{"English": en, "jpn_Jpan": ja} for ja, en in pairs], indent=1) + "\n",
    "one line.json": lambda pairs: json.dumps({"data": [{"en": en, "ja": ja} for ja, en in pairs]}) + "\n",
    "dialogues": as_dialogues,
    "train-1.txt": lambda pairs: "".join(f"0.4 ||| B-94A0 ||| 3 ||| {ja} ||| {en}\n" for ja, en in pairs),
    "dev.txt": lambda pairs: "".join(f"B-94A0 ||| 3 ||| {ja} ||| {en}\n" for ja, en in pairs),
    "memory": lambda pairs: as_tmx([("EN-us", escape(en)), ("ja", escape(ja))] for ja, en in pairs),
    "wmt.xml": lambda pairs: as_wmt(
        ("", ('src lang="ja"', [escape(ja) for ja, _ in pairs]), ('ref lang="en"', [escape(en) for _, en in pairs]))
    ),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Saves a file and reads it, as rows of these languages. `read.last` is the last side's `File`."""

    def rows(name, content, languages=("ja", "en"), format=None, **options):
        path = tmp_path_factory.mktemp("file") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = {"columns": {language: language for language in languages}} | options
        reader = recognise(path, FormatSettings(format=format), options.get("encoding"), len(languages))
        files = [File(path, Reading(reader, language=language, **options)) for language in languages]
        sides, rows.last = [list(sentences(file)) for file in files], files[0]
        return list(zip(*sides, strict=True)) if len(sides) > 1 else sides[0]

    return rows


SAVINGS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "no final newline": lambda text: text[:-1].encode(),
    "blank last line": lambda text: f"{text}\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_recognised_however_it_was_saved(read, name, saving):
    assert read(f"対訳 {name}", SAVINGS[saving](WRITERS[name](PAIRS))) == PAIRS


@pytest.mark.parametrize("encoding", ["euc-jp", "shift_jis", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "flat", "dev.txt", "wmt.xml"])
def test_another_encoding_is_a_setting(read, name, encoding):
    saved = WRITERS[name](PAIRS[:2]).encode(encoding)
    assert read(name, saved, encoding=encoding) == PAIRS[:2]
    with pytest.raises(InputError, match=r"line \d|`encoding`"):
        read(name, saved, format={"flat": "jsonl", "dev.txt": "aspec"}.get(name))


words = st.text(st.sampled_from("a語\"',;&<>\\\u2028\x85 "), max_size=6).map(lambda inner: f'"{inner}x')


@given(st.lists(st.tuples(words, words), min_size=1, max_size=5), st.sampled_from(sorted(set(WRITERS) - {"wmt.xml"})))
def test_any_sentence_comes_back(read, pairs, name):
    assert read(name, WRITERS[name](pairs)) == pairs


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.jsonl", "flat", "dev.txt"])
def test_a_form_feed_or_carriage_return_splits_nothing(read, name):
    text = WRITERS[name]([("あ\x0cい", "aRb"), PAIRS[3]]).replace("R", "\r")
    assert read(name, text) == [("あ\x0cい", "a\rb"), PAIRS[3]]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "memory"])
def test_a_line_break_in_a_field_becomes_a_space(read, name):
    assert read(name, WRITERS[name]([("上\n下", "up\r\ndown"), PAIRS[0]])) == [("上 下", "up down"), PAIRS[0]]
    assert read.last.notes["sentences had line breaks, now spaces"] == 1


def test_columns_by_number_with_or_without_a_header(read):
    assert read("a.txt", "猫\tcat\n", **NUMBERED) == [("猫", "cat")]
    assert read("a.txt", "Source\tTarget\n猫\tcat\n", **NUMBERED) == [("猫", "cat")]
    assert read.last.notes == {"header rows skipped": 1}
    assert read("a.txt", "和\t洋\n猫\tcat\n", header=True, **NUMBERED) == [("猫", "cat")]
    assert read("a.txt", "ja\ten\n", header=False, **NUMBERED) == [("ja", "en")]


@pytest.mark.parametrize(
    "above",
    [
        "Japanese sentence\tEnglish sentence\n",
        "にほんご\tEnglish\n",
        "ja-JP\ten-US\n",
        "ja_text\tText (en)\n",
        "Our test set\t\nja\ten\n",
        "Our test set\n\nSource\tTarget\n",
    ],
)
def test_a_header_is_no_sentence(read, above):
    assert read("a.tsv", f"{above}猫だ。\tA cat.\n犬だ。\tA dog.\n", **NUMBERED) == [
        ("猫だ。", "A cat."),
        ("犬だ。", "A dog."),
    ]


@pytest.mark.parametrize("first", [("英語。", "English."), ("朝七時に起こして", "wake me at seven please")])
def test_a_first_sentence_is_no_header(read, first):
    pairs = [first, ("猫だ。", "A cat."), ("犬だ。", "A dog.")]
    assert read("a.tsv", "".join(f"{ja}\t{en}\n" for ja, en in pairs), **NUMBERED) == pairs


@pytest.mark.parametrize("name", WRITERS)
def test_a_language_is_found_under_another_code(read, name):
    assert read(name, WRITERS[name](PAIRS), ("jpn", "eng_Latn")) == PAIRS


def test_another_region_is_not_taken_for_the_one_named(read):
    with pytest.raises(InputError, match="its languages are en, pt-pt"):
        read("a.tmx", as_tmx([[("en", "bus"), ("pt-PT", "autocarro")]]), ("en", "pt-BR"))


@pytest.mark.parametrize(
    ("segment", "sentence"),
    [
        ('Shut it<ph type="lb"/>first', "Shut it first"),
        ("Shut it. <ut>&lt;br/></ut> Wait", "Shut it. Wait"),
        ("Shut<ept>&lt;/li></ept><bpt>&lt;li></bpt>Wait", "Shut Wait"),
        ("Press<ph>{1}</ph>twice<ph>{2}</ph>.", "Press twice."),
        ("<bpt>&lt;b></bpt>S<ept>&lt;/b></ept>hut", "Shut"),
    ],
)
def test_a_tmx_code_joins_no_words_and_splits_none(read, segment, sentence):
    assert read("a.tmx", as_tmx([[("en", segment)]]), ["en"]) == [sentence]


@pytest.mark.parametrize("characters", [125_000, 1_200_000])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("name", WRITERS)
def test_a_sweep_cuts_an_overlong_sentence_and_reads_on(read, name, place, characters):
    pairs = [*PAIRS[:place], ("長い", 'so, "so" ' * (characters // 9)), *PAIRS[place:]]
    rows = read(name, WRITERS[name](pairs), given_in="spec")
    assert len(rows.pop(place)[1]) == reading.CUT_CHARACTERS
    assert rows == PAIRS


def test_an_overlong_line_is_never_held_whole(tmp_path):
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(b"one\n" + b"x" * 50_000_000 + b"\ntwo\n", 1))
    tracemalloc.start()
    lines = list(sentences(File(path, Reading(given_in="spec"))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lines == ["one", "x" * reading.CUT_CHARACTERS, "two"]
    assert peak < 10_000_000


def test_tabs_with_and_without_quoting(read):
    quoted = as_csv([("ja", "en"), *PAIRS], delimiter="\t")
    assert read("a.csv", quoted) == read("a.tsv", quoted, format="csv") == PAIRS
    assert read("a.tsv", quoted)[1] == ('"""引用"', '"""An open quote"')
    assert read("sentences.csv", '1\tjpn\t"猫"\n', ["ja"], columns={"ja": 3}) == ['"猫"']


def test_a_corpus_of_one_language(read):
    assert read("mono.ja", "猫\tだ\n{}\n", ["ja"]) == ["猫\tだ", "{}"]
    assert read("mono.jsonl", '{"text": "猫"}\n{"text": null}\n', ["ja"]) == ["猫", ""]
    assert read("mono.tsv", "1\tjpn\t猫\n", ["ja"], columns={"ja": 3}) == ["猫"]
    assert read("mono.csv", 'text\n"猫,犬"\n鳥\n', ["ja"]) == ["猫,犬", "鳥"]
    assert read("dev.txt", WRITERS["dev.txt"](PAIRS), ["en"]) == [en for _, en in PAIRS]


def test_a_language_alone_in_its_file_keeps_its_blank_rows(read):
    assert read("a.ja.tsv", "\n猫\n\n犬\n", ["ja"]) == ["", "猫", "", "犬"]
    assert read("a.ja.jsonl", '{"ja": "猫"}\n\n{"ja": "犬"}\n', ["ja"]) == ["猫", "", "犬"]
    assert read("a.ja.tmx", as_tmx([[("ja", "猫")], [("en", "a")], [("ja", "犬")]]), ["ja"]) == ["猫", "", "犬"]


def test_plain_text_is_not_taken_for_iwslt_by_its_name(read):
    assert read("train.tags.de-en.tok.en", "it &apos;s  so\n", ["en"]) == ["it &apos;s  so"]


def test_parquet(read):
    table = pyarrow.Table.from_pylist([{"translation": {"en": en, "ja": ja}} for ja, en in PAIRS * 300])
    parquet.write_table(table, saved := io.BytesIO(), row_group_size=7)
    assert read("train-00000", saved.getvalue()) == PAIRS * 300
    assert estimate_size(read.last)[0] == 1200
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read("a.parquet", saved.getvalue()[:-9])


def test_aspec_loses_only_a_japanese_final_date(read):
    pairs = [("終了した［１９９７．３］", "Done [1997.3]"), ("［１９９７］", "a | b"), ("文献［３］を見よ", "")]
    text = WRITERS["train-1.txt"](pairs).removesuffix(" \n")
    assert read("train-1.txt", text) == [("終了した", "Done [1997.3]"), *pairs[1:]]
    assert read.last.notes == {"final dates removed": 1}
    assert read("train-1.txt", text, dates=True) == pairs


TALK = """ <doc docid="7" genre="lectures">
 <url>http://example.org/talk</url>
<talkid>7</talkid>\x20
<title>On bread &amp; salt</title>\x20
<description>Why we bake.</description>
  Flour,  water & <2it> time.\x20
<Laughter>
<reviewer></reviewer>
<translator href="x">A</translator>
</doc>
"""


def test_train_tags(read):
    lines = ["Flour, water & <2it> time.", "<Laughter>"]
    assert read("renamed", f"{TALK}\n" * 2, ["en"]) == lines * 2
    assert read.last.notes == {"lines of tags skipped": 18}
    assert read.last.documents == ["talk 7 after 0 lines", "talk 7 after 2 lines"]
    assert read("x", TALK, ["en"], format="iwslt", titles=True) == ["On bread & salt", "Why we bake.", *lines]


SEGMENTS = """<?xml version="1.0"?>
<mteval><refset trglang="ducth"><doc docid="1"><title>Not text</title>
<!-- <seg id="0">Nor this</seg> -->
<seg id="1">  R&D, R&amp;D  and R&region &#233; </seg>
<seg id="2">a < b
c</seg><seg id="3"/><SEG id=4><![CDATA[&amp;]]></SEG>
</doc></refset></mteval>
"""


def test_segments_need_not_be_well_formed(read):
    lines = ["R&D, R&D and R&region é", "a < b c", "", "&amp;"]
    assert (read("a", SEGMENTS, ["en"]), read.last.notes) == (lines, {})
    assert read("a", SEGMENTS.partition("</doc>")[0], ["en"]) == lines
    assert "may be cut off" in str(read.last.notes)


def test_wmt_xml_gives_sacrebleus_segments(read):
    source, system = ('src lang="ja"', ["一", "二 &amp;", "三"]), ('hyp system="x"', ["?", "?", "?"])
    first, second = ('ref lang="en" translator="A"', ["one", " two  & ", ""]), ('ref lang="en" translator="B"', ["1"])
    text = as_wmt(("", source, first, second, system), ('testsuite="t"', source), ("", source))
    theirs = WMTXMLDataset._unwrap_wmt21_or_later(io.StringIO(text.replace("& ", "&amp; ")))
    expected = [(ja, WMTXMLDataset._clean(en)) for ja, en in zip(theirs["src"], theirs["ref:A"], strict=True)]
    assert read("a.xml", text, translator="A") == expected == [("一", "one"), ("二 &", "two &")]
    assert read.last.notes == {"test-suite segments skipped": 3, "segments without a reference skipped": 4}
    with pytest.raises(InputError, match="Set `translator` to one of A, B"):
        read("a.xml", text)


@pytest.mark.parametrize("encoding", ["UTF-16", "Shift_JIS"])
def test_tmx_keeps_text_and_drops_codes(read, encoding):
    marked = "<bpt>&lt;b></bpt><hi><g>big</g> <ph>{1}</ph>cat</hi><ept>&lt;/b></ept><!-- c -->s"
    units = [[("en", marked), ("en-GB", "moggy"), ("ja-JP", "猫")], [("en", "alone")]]
    declaration = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    assert read("a.tmx", as_tmx(units, declaration).encode(encoding)) == [("猫", "big cats")]
    assert read.last.notes == {"units that lack a language skipped": 1}


LAUGHS = "<!ENTITY e0 'ha'>" + "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(12))
REFUSED = {
    "no columns": ("a.tsv", "猫\tcat\n", {}, r"as in `columns: {ja: N, en: N}`. Line 1 reads \['猫', 'cat'\]"),
    "too few columns": ("a.tsv", "猫\n", NUMBERED, "line 1: has no column 2"),
    "a tab in a sentence": ("a.tsv", "猫\tcat\n犬\tだ\tdog\n", NUMBERED, "line 2: has 3 fields, but line 1 has 2"),
    "columns of codes": ("a.tsv", "ja\ten\t猫\tcat\nja\ten\t犬\tdog\n", {}, "line 1: is no header"),
    "a doubtful header": ("a.tsv", "left\tright\n猫\tcat\n", NUMBERED, "line 1: .* may be a header"),
    "two separators": ("a.csv", "やあ, 君;Hi, you\n", NUMBERED, "cut it equally well"),
    "a broken tag": ("train.tags.en", "<talkid>1</talkid>\n<title>On\nbread</title>\n", {}, "line 2: a tag should"),
    "a repeated column": ("a.tsv", "ja\ten\ten\n", {}, "two columns called `en`"),
    "an unquoted comma": ("a.csv", "ja,en\nはい,Yes, sir\n", {}, "line 2: has 3 fields"),
    "an open quote": ("a.csv", 'ja,en\n猫,cat\n犬,"dog\n鳥,bird\n', {}, "line 3: not valid CSV"),
    "a cut record": ("a.jsonl", '{"ja": "猫", "en": "cat"}\n{"ja": "犬', {}, "line 2: not a whole JSON"),
    "a lost key": ("a.jsonl", '{"ja": "猫", "en": "cat"}\n{"ja": "犬"}\n', {}, "line 2: has no `en`"),
    "other keys": ("a.jsonl", '{"kor": "猫", "text": "cat"}\n', {}, "line 1: has neither `translation.ja`"),
    "a list": ("a.jsonl", '{"ja": ["猫"], "en": "cat"}\n', {}, "`ja` is not text"),
    "half a character": ("a.jsonl", '{"ja": "\\ud83d", "en": "cat"}\n', {}, "line 1: holds half"),
    "a fifth field": ("dev.txt", "B ||| 1 ||| 猫 ||| cat\nB ||| 2 ||| 犬 ||| a ||| b\n", {}, "line 2: has 5 fields"),
    "two variants": ("a.tmx", as_tmx([[("en-US", "a"), ("en-GB", "b"), ("ja", "c")]]), {}, "has en-us and en-gb"),
    "other languages": ("a.tmx", as_tmx([[("eng", "a"), ("kor", "b")]]), {}, "its languages are eng, kor"),
    "cut XML": ("a.tmx", WRITERS["memory"](PAIRS)[:-20], {}, "line 5: not well-formed"),
    "a long segment": ("a.tmx", as_tmx([[("en", "a" * 100_001), ("ja", "b")]]), {}, "line 2: longer than the limit"),
    "entities": ("a.tmx", as_tmx([[("en", "&e12;"), ("ja", "b")]], f"<!DOCTYPE tmx [{LAUGHS}]>"), {}, "entit"),
    "a file as an entity": (
        "a.tmx",
        as_tmx([[("en", "&own;"), ("ja", "b")]], "<!DOCTYPE tmx [<!ENTITY own SYSTEM 'a.tmx'>]>"),
        {},
        "entities of its own",
    ),
    "entities in SGML": ("a.sgm", f"<!DOCTYPE x [{LAUGHS}]><srcset><seg>&e12;</seg>", {}, "entities of its own"),
    "an open segment": ("a.sgm", "<srcset>\n<seg>a\n<seg>b</seg>", {}, "line 2: a <seg> is not closed"),
    "two references": ("a.sgm", '<doc sysid="A"></doc>\n<doc sysid="B">', {}, "line 2: a second translation"),
    "other XML": ("a.xml", "<?xml version='1.0'?><xliff/>", {}, "not TMX, IWSLT's or WMT's"),
    "labels that vary": ("a.tsv", "jpn\teng\t猫\tcat\njpn_Hira\teng\tいぬ\tdog\n", {}, "line 1: is no header"),
    "a column of ids": ("a.tsv", "n1\tA cat.\nn2\tA dog.\nn3\tA bird.\n", NUMBERED, "column 1 holds ids"),
    "an unknown header": ("a.tsv", "Nihongo go\tEigo\n猫だ。\tA cat.\n", NUMBERED, "line 1: .* may be a header"),
    "swapped numbers": ("a.tsv", "English\tJapanese\nA cat.\t猫。\n", NUMBERED, "calls column 1 en, not ja"),
    "a quoted line break": ("a.tsv", 'ja\ten\n猫\t"A\ncat"\n', {}, "line 3: has 1 fields.* `format: csv`"),
    "a quoted header": ("a.tsv", '"ja"\t"en"\n"猫"\t"cat"\n', {}, "no header has.* `format: csv`"),
    "commas for tabs": ("a.tsv", "猫,cat\n", NUMBERED, "no column 2.* `format: csv`"),
    "two splits": ("a.json", '{"dev": [{"ja": "猫"}], "test": [{"ja": "犬"}]}', {}, "under dev and test"),
    "a cut array": ("a.json", '[\n{"ja": "猫", "en": "cat"},\n{"ja": "犬', {}, "line 3: not valid JSON"),
    "an LFS pointer": ("a.parquet", "version https://git-lfs.github.com/spec/v1\nsize 9\n", {}, "Git LFS pointer"),
    "a web page": ("a.tsv", "<!DOCTYPE html>\n<title>Sign in</title>\n", {}, "a web page"),
    "numbered lines": ("a.txt", "1. A cat.\n2. A dog.\n3. A bird.\n", {}, "its lines are numbered"),
    "an archive": ("a.zip", "PK\x03\x04", {}, "Unpack it"),
}


@pytest.mark.parametrize(("name", "content", "options", "message"), REFUSED.values(), ids=REFUSED)
def test_what_could_be_misread_is_refused(read, name, content, options, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(name, content, **options)


def test_a_test_set_is_held_in_memory_only_up_to_a_limit(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_DOCUMENT_CHARACTERS", 100)
    with pytest.raises(InputError, match="limit of 100 characters"):
        read("a", SEGMENTS, ["en"])


@pytest.mark.parametrize(
    ("name", "languages", "columns", "lines"),
    [
        ("iwslt17/DeEnItNlRo-DeEnItNlRo/IWSLT17.TED.dev2010.en-nl.nl.xml.gz", ["nl"], None, 1003),
        ("iwslt17/en-nl/IWSLT17.TED.tst2017.mltlng.en-nl.en.xml.gz", ["en"], None, 1181),
        ("format-specimens/iwslt17-heads/DeEnItNlRo-DeEnItNlRo/train.tags.en-it.it.gz", ["it"], None, 9),
        ("format-specimens/wmt-sgml/newstest2019-ende-ref.de.sgm.gz", ["de"], None, 75),
        ("format-specimens/tatoeba/ron.txt.gz", ["en", "ro"], {"en": 1, "ro": 2}, 514),
        ("format-specimens/tatoeba/sentence-pairs.it-nl.tsv.gz", ["it", "nl"], {"it": 2, "nl": 4}, 491),
        ("format-specimens/tmx/all.en-ru.tmx.gz", ["en", "ru"], None, 3071),
        ("jarunc/ja-ru/train.ja.gz", ["ja"], None, 12_356),
    ],
)
def test_real_files_have_their_published_lengths(read, shared_data, name, languages, columns, lines):
    path = shared_data / name
    assert len(read(path.name, path.read_bytes(), languages, **({"columns": columns} if columns else {}))) == lines
    assert estimate_size(read.last)[0] == pytest.approx(lines, rel=0.5)
