"""The parser on output recorded from real JUMAN and KNP.

The recordings were made from raw lines, and the parser sends rewritten ones. They are replayed in two ways:
with their surfaces rewritten too, which must give KNP's own bunsetsu, and verbatim, with all the text that
the programs lost or changed, which must give those bunsetsu or None.
"""

import gzip
import json
import re
import shlex
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mtsweep.datasets.bunsetsu.knp import PROBE, KnpParser
from mtsweep.datasets.bunsetsu.knp_settings import KnpSettings
from mtsweep.datasets.bunsetsu.knp_text import prepare

SPACE = r"\ \ \ 特殊 1 空白"
ORDINARY = "犬が走る。"
NEVER_PARSED = {
    "empty",
    "only_ascii_space",
    "only_fullwidth_space",
    "morphemes_202",
    "bytes_4500",
    "bytes_60000",
}
# The recordings of these lose text, or make a bunsetsu of what is not sent. Real KNP parses them rewritten.
LOST_IN_RECORDING = {
    *("hash_start", "hash_space_start", "hash_inside", "star_start", "star_space_start", "star_inside"),
    *("plus_start", "plus_inside", "tab", "nul", "carriage_return", "embedded_newline"),
    *("edge_spaces", "combining"),
}


def sent(text):
    sentence = prepare(text)
    return sentence.text if sentence else ""


def blocks(output):
    return re.findall(r"(?ms).*?^EOS\n", output)


def surface(row):
    """None unless the row is a morpheme."""
    if row == "EOS" or row[0] in "#*+":
        return None
    return " " if row.startswith(SPACE) else row.split(" ")[0]


def recorded_bunsetsu(output):
    """A plain reader of KNP's table: the rewritten text and the head of each bunsetsu."""
    units = []
    for row in output.split("\n")[:-1]:
        if row.startswith("* "):
            units.append(["", int(row.split()[1][:-1])])
        elif text := surface(row):
            units[-1][0] += text
    return [(sent(text), head) for text, head in units]


def rewritten(output):
    rows, last = [], 0
    for row in output.split("\n")[:-1]:
        text = surface(row)
        if text is None:
            rows.append(row)
        elif sent(text):
            last = len(rows)
            rows.append(sent(text) + row[len(text) :])
        elif text == "ﾞ":
            before, columns = rows[last].split(" ", 1)
            rows[last] = f"{sent(before + text)} {columns}"
    return "".join(f"{row}\n" for row in rows)


def written(line, first):
    """A recording of our own, with two bunsetsu."""
    rows = [f"{text} {text} {text} 名詞 6 普通名詞 1 * 0 * 0 NIL\n" for text in (line[:first], line[first:])]
    return line, f"{rows[0]}{rows[1]}EOS\n", f"* 1D\n{rows[0]}* -1D\n{rows[1]}EOS\n"


def replay(folder, recordings, lines, edit):
    """`recordings` are (line, JUMAN's output, KNP's output)."""
    replies = {"juman": {}, "knp": {}}
    for line, juman, knp in [*recordings, written(PROBE, 3), written(ORDINARY, 2)]:
        replies["juman"][f"{sent(line)}\n"] = juman
        replies["knp"].update(zip(blocks(juman), map(edit, blocks(knp)), strict=True))
    commands = {}
    for program, table in replies.items():
        (folder / program).write_text(json.dumps(table, ensure_ascii=False), encoding="utf-8")
        script = Path(__file__).with_name("knp_replay.py")
        command = [sys.executable, "-S", "-X", "utf8", str(script), program, str(folder / program)]
        commands[f"{program}_command"] = shlex.join(command)
    with closing(KnpParser(KnpSettings(**commands))) as parser:
        return parser.parse(lines, True)


def found(line, parse):
    assert "".join(parse.bunsetsu(line)) == line
    return list(zip(map(sent, parse.bunsetsu(line)), parse.heads, strict=True))


def test_news_sentences(shared_data, tmp_path):
    folder = shared_data / "knp"
    lines = (folder / "sentences.txt").read_text(encoding="utf-8").split("\n")[:-1]
    juman, knp = (
        blocks(gzip.decompress((folder / name).read_bytes()).decode())
        for name in ("juman.txt.gz", "knp-dpnd.tab.txt.gz")
    )
    for index, output in enumerate(knp):
        if not all(text for text, _ in recorded_bunsetsu(output)):
            # KNP made a bunsetsu of a space alone. A visible character keeps its place in the tree.
            lines[index] = lines[index].replace(" ", "_").replace("\u3000", "_")
            knp[index] = output.replace(SPACE, "_ _ _ 特殊 1 空白").replace("\n\u3000", "\n_")
    parses = replay(tmp_path, zip(lines, juman, knp, strict=True), lines, rewritten)
    assert len(parses) == 300
    for line, parse, output in zip(lines, parses, knp, strict=True):
        assert found(line, parse) == recorded_bunsetsu(output)


@pytest.mark.parametrize("edit", [rewritten, str], ids=["rewritten", "verbatim"])
def test_awkward_lines(shared_data, tmp_path, edit):
    with (shared_data / "knp" / "awkward.jsonl").open(encoding="utf-8") as file:
        cases = [json.loads(row) for row in file]
    assert len(cases) == 48
    failed = set()
    while cases:
        # Some cases differ only in what is not sent, and one replay has one answer to a request.
        batch = list({sent(case["input"]): case for case in cases}.values())
        cases = [case for case in cases if case not in batch]
        recordings = [(case["input"], case["juman"]["stdout"], case["knp"]["stdout"]) for case in batch]
        lines = [line for case in batch for line in (case["input"], ORDINARY)]
        parses = replay(tmp_path, recordings, lines, edit)
        for case, parse, following in zip(batch, parses[::2], parses[1::2], strict=True):
            assert found(ORDINARY, following) == [("犬が", 1), ("走る。", -1)], case["name"]
            if parse is None:
                failed.add(case["name"])
            else:
                assert found(case["input"], parse) == recorded_bunsetsu(case["knp"]["stdout"]), case["name"]
        if edit is str:
            failed -= {case["name"] for case in batch if "" != sent(case["input"]) != case["input"]}
    unparsed = NEVER_PARSED if edit is str else NEVER_PARSED | LOST_IN_RECORDING
    assert failed == unparsed
