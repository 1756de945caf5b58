"""The commands of the README and the tutorial, as they are written, on toy text and with a toy model."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from processes import background, free_port

from mtsweep.datasets.text import write_lines

ROOT = Path(__file__).parents[2]
TOY = """
vocabulary: {size: 700}
model: {width: 32, feed_forward: 32, encoder_layers: 1, decoder_layers: 1}
pretraining: {max_steps: 4}
training: {max_steps: 4}
decoding: {beam: 1}
"""


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_work(page, toy_text, tmp_path, program):
    text = (ROOT / page).read_text("utf-8")
    (tmp_path / "first.yaml").write_text(re.findall(r"```yaml\n(.*?)```", text, re.S)[0] + TOY)
    for language in ("ja", "en"):
        lines = toy_text[language]
        for name, part in {
            "train": lines[:300] * 11,
            "dev": lines[300:310],
            "test": lines[310:320],
            "mono": lines[350:],
        }.items():
            write_lines(tmp_path / f"{name}.{language}", part)
    commands = re.findall(r"^mtsweep [^#\n]*", "".join(re.findall(r"```sh\n(.*?)```", text, re.S)), re.M)
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": f"{Path(program).parent}:{os.environ['PATH']}"}}
    for command in commands:
        if command.startswith("mtsweep ui"):
            with background(*command.split(), "--port", free_port(), stdout=subprocess.PIPE, **options) as ui:
                assert ui.stdout.readline().startswith("http://127.0.0.1:")
        else:
            done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", timeout=600, **options)
            assert done.returncode == 0, f"{command}: {done.stderr}"
    assert {row["status"] for row in json.loads((tmp_path / "runs/first/results.json").read_bytes())} == {"done"}


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).strip().replace(" ", "-") for heading in headings}

    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
