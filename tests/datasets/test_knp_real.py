"""The parser on the real programs, where they are installed."""

import json
import shutil
from contextlib import closing

import pytest

from mtsweep.datasets.bunsetsu.knp import KnpParser, version
from mtsweep.datasets.bunsetsu.knp_settings import KnpSettings
from mtsweep.datasets.errors import InputError

LINE = "古い船が 港に着いた。"
BUNSETSU = ["古い", "船が ", "港に", "着いた。"]


@pytest.fixture(params=["jumanpp", "juman"])
def analyser(request):
    for program in ("knp", request.param):
        if not shutil.which(program):
            pytest.skip(f"`{program}` is not on PATH")
    return request.param


@pytest.mark.parametrize("heads", [True, False])
def test_a_sentence_between_lines_that_knp_cannot_take(analyser, heads):
    with closing(KnpParser(KnpSettings(juman_command=analyser))) as parser:
        too_many, parse, too_long = parser.parse(["犬と" * 150, LINE, "犬" * 30_000], heads)
    assert too_many is None and too_long is None
    assert parse is not None and parse.bunsetsu(LINE) == BUNSETSU
    assert parse.heads == ((1, 3, 3, -1) if heads else None)


def test_version_is_repeatable_and_refuses_a_tree_drawing(analyser):
    settings = KnpSettings(juman_command=analyser)
    assert version(settings) == version(settings)
    with pytest.raises(InputError, match="table format"):
        version(KnpSettings(juman_command=analyser, knp_flags="-dpnd-fast"))


def test_awkward_lines(analyser, shared_data):
    with (shared_data / "knp" / "awkward.jsonl").open(encoding="utf-8") as file:
        cases = {case["name"]: case["input"] for case in map(json.loads, file)}
    with closing(KnpParser(KnpSettings(juman_command=analyser))) as parser:
        parses = parser.parse([line for case in cases.values() for line in (case, LINE)], True)
    assert all(parse and parse.bunsetsu(LINE) == BUNSETSU for parse in parses[1::2])
    for (name, line), parse in zip(cases.items(), parses[::2], strict=True):
        if not line.strip() or name in ("morphemes_202", "bytes_4500", "bytes_60000"):
            assert parse is None, name
        elif len(line) < 100 or analyser == "juman":  # what fits KNP's limits depends on the analyser
            assert parse is not None and "".join(parse.bunsetsu(line)) == line, name
