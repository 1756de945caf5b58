import sys
from pathlib import Path

import psutil
import pytest
from ruamel.yaml import YAML

from mtsweep.datasets.errors import InputError

SOURCES, OUTPUTS, REFERENCES = ["s", "ss", "sss"], ["a", "", "猫猫"], ["aaa", "b", "cccc"]
PAGE = Path(__file__).parents[2] / "docs" / "metrics.md"

COMET = """
import sys
files = [open(sys.argv[sys.argv.index(flag) + 1], encoding="utf-8").readlines() for flag in ("-s", "-t", "-r")]
for number, lines in enumerate(zip(*files, strict=True)):
    print(f"outputs.txt\\tSegment {number}\\tscore: 0.{''.join(str(len(line) - 1) for line in lines)}")
print("outputs.txt\\tscore: 0.9999")
"""
METRICX = """
import json, sys
read, write = (sys.argv[sys.argv.index(flag) + 1] for flag in ("--input_file", "--output_file"))
with open(write, "w") as out:
    for record in map(json.loads, open(read)):
        digits = "".join(str(len(record[name])) for name in ("source", "hypothesis", "reference"))
        print(json.dumps(record | {"prediction": float("0." + digits)}), file=out)
"""


@pytest.fixture
def command(choose, tmp_path):
    def command(code, arguments=("{outputs}",), script="score.py", **settings):
        (tmp_path / script).write_text(code)
        return choose(metric="mine", commands={"Mine": {"run": [sys.executable, script, *arguments], **settings}})[0]

    return command


@pytest.mark.parametrize(("name", "code"), [("COMET", COMET), ("MetricX", METRICX)], ids=["COMET", "MetricX"])
def test_the_manuals_settings_read_what_these_programs_write(command, name, code):
    example = next(part for part in PAGE.read_text("utf-8").split("```yaml\n") if "commands:" in part).split("```")[0]
    settings = YAML(typ="safe").load(example)["scoring"]["commands"][name]
    metric = command(code, settings.pop("run")[1:], **settings | {"folder": "."})
    assert metric.measure(OUTPUTS, [REFERENCES], SOURCES).statistics[:, 0].tolist() == [0.113, 0.201, 0.324]
    assert metric.scale.higher_is_better == (name == "COMET")


def test_text_reaches_the_program_as_it_is_and_a_segment_is_one_line(command):
    outputs = ["$(echo 1) `echo 2`; echo 'three", "{references} $HOME", "a\rb\u2028c"]
    metric = command("import sys\nfor line in open(sys.argv[1], encoding='utf-8'): print(len(line) - 1)")
    assert metric.measure(outputs, [REFERENCES]).statistics[:, 0].tolist() == list(map(len, outputs))


def test_arguments_meet_no_shell(command):
    metric = command("import sys\nprint(int(sys.argv[2:] == ['$HOME *', ';']))", ["{outputs}", "$HOME *", ";"])
    assert metric.measure(["a"], [["a"]]).score == 1


def test_a_script_counts_by_its_content(command):
    first, moved = command("print(1)"), command("print(1)", script="moved.py")
    edited = command("print(2)")
    assert first.recipe == moved.recipe != edited.recipe
    assert moved.measure(["a"], [["a"]]).signature != edited.measure(["a"], [["a"]]).signature
    with pytest.raises(InputError, match=r"score\.py has changed since the sweep was planned"):
        first.measure(["a"], [["a"]])


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        ("raise SystemExit('out of memory')", {}, "ended with status 1.\nout of memory"),
        ("print('1\\n2\\n3\\n2')", {}, "gave 4 scores for 3 segments"),
        ("print('Loading')", {}, "'Loading', which is no number"),
        ("print('1\\nnan\\n3')", {}, "gave nan for line 2"),
        ("print('mean 3')", {"pattern": "score: (.*)"}, "matches no line. The last was 'mean 3'"),
        ("", {"arguments": ["{outputs}", "--out={scores}"]}, "wrote nothing to {scores}"),
    ],
)
def test_a_program_that_fails_gives_no_score(command, code, settings, message):
    with pytest.raises(InputError, match=message):
        command(code, **settings).measure(OUTPUTS, [REFERENCES])


def test_a_program_that_hangs_is_ended_with_what_it_started(command, tmp_path):
    code = "import subprocess\nchild = subprocess.Popen(['sleep', '60'])\nopen('pid', 'w').write(str(child.pid))\n"
    with pytest.raises(InputError, match="no end after 2 seconds"):
        command(code + "child.wait()", timeout=2).measure(OUTPUTS, [REFERENCES])
    try:
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        assert not psutil.wait_procs([child], 2)[1] or child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        pass


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"run": ["cat {outputs}"]}, "list the program and each argument apart"),
        ({"run": []}, "list the program and each argument apart"),
        ({"run": ["cat", "{outputs}", "--ref={reference}"]}, "{reference} is none of {sources}"),
        ({"run": ["no-such-scorer", "{outputs}"]}, "is not on the PATH"),
        ({"run": ["./scorer", "{outputs}"]}, "is missing, or may not be run"),
        ({"run": ["cat", "absent.py", "{outputs}"]}, r"there is no file .*absent\.py"),
        ({"run": ["cat", "{outputs}"], "folder": "absent"}, "there is no folder"),
        ({"run": ["cat", "{outputs}"], "pattern": "score"}, "needs one group"),
        ({"run": ["cat", "{outputs}"], "pattern": "("}, "is no regular expression"),
    ],
)
def test_a_wrong_command_is_refused_when_it_is_declared(choose, settings, message):
    with pytest.raises(InputError, match=message):
        choose(metric="mine", commands={"mine": settings})
