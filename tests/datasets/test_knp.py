"""The parser's handling of processes, against stand-ins that misbehave on request."""

import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtsweep.datasets.bunsetsu import knp
from mtsweep.datasets.bunsetsu.knp import KnpParser, version
from mtsweep.datasets.bunsetsu.knp_settings import KnpSettings
from mtsweep.datasets.bunsetsu.knp_text import prepare
from mtsweep.datasets.bunsetsu.parse import Parse
from mtsweep.datasets.errors import InputError

PYTHON = [sys.executable, "-S", "-X", "utf8"]
LINES = ["猫が鳴く。", "狐は罠を避けた。", "雨で試合が延びた。", "鳥は飛ぶ。"]
PARSES = [
    Parse((2, 5), (1, -1)),
    Parse((2, 4, 8), (1, 2, -1)),
    Parse((2, 5, 9), (1, 2, -1)),
    Parse((2, 5), (1, -1)),
]
WITHOUT_TRAPPED = [PARSES[0], None, *PARSES[2:]]


def toy(folder, **changes):
    script = [*PYTHON, str(Path(__file__).with_name("knp_toy.py"))]
    commands = {f"{name}_command": shlex.join([*script, name, str(folder)]) for name in ("juman", "knp")}
    return replace(KnpSettings(), **commands | changes)


def python(code):
    return shlex.join([*PYTHON, "-c", code])


def numbers(path):
    return [int(word) for word in path.read_text().split()]


def is_gone(pid):
    """Our own children must have been reaped. An orphan takes a moment to die, and may then stay a zombie."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if process.ppid() == os.getpid():
            return False
        for _ in range(500):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.01)
        return False
    return True


def survivors(folder):
    return [pid for pid in numbers(folder / "pids") if not is_gone(pid)]


def parse_with_fault(folder, program, fault, times, **changes):
    (folder / f"{program}.fault").write_text(f"{fault} {times}")
    with closing(KnpParser(toy(folder, **changes))) as parser, ThreadPoolExecutor(1) as other_thread:
        parses = other_thread.submit(parser.parse, LINES, True).result()
        assert parser.parse(LINES[2:], True) == PARSES[2:]
    assert not survivors(folder)
    return parses


def test_pipelines_live_across_calls_and_heads_come_only_when_asked_for(tmp_path):
    descriptors = psutil.Process().num_fds()
    with closing(KnpParser(toy(tmp_path))) as parser:
        for _ in range(2):
            assert parser.parse(["", *LINES, " "], True) == [None, *PARSES, None]
            assert parser.parse(LINES, False) == [Parse(parse.ends, None) for parse in PARSES]
            assert parser.parse([], True) == []
    assert len(numbers(tmp_path / "pids")) == 4
    assert not survivors(tmp_path)
    assert psutil.Process().num_fds() <= descriptors


def test_a_batch_larger_than_the_pipes_streams_through(tmp_path):
    lines = [f"{'猫' * (1 + number % 40)}が鳴く。" for number in range(2500)]
    with closing(KnpParser(toy(tmp_path))) as parser:
        assert parser.parse(lines, False) == [Parse((len(line) - 3, len(line)), None) for line in lines]
    assert len(numbers(tmp_path / "pids")) == 2


def test_no_line_disturbs_another_or_loses_text(tmp_path):
    pieces = st.characters() | st.sampled_from(["EOS", "\n", "\r", "# ", "* ", "+", ";;", "\ud800", "は", "ｶﾞ"])

    @given(st.lists(st.lists(pieces, max_size=10).map("".join), max_size=5), st.booleans())
    def check(lines, heads):
        *parses, last = parser.parse([*lines, LINES[0]], heads)
        assert last is not None and last.ends == PARSES[0].ends
        for line, parse in zip(lines, parses, strict=True):
            assert (parse is None) == (prepare(line) is None)
            assert parse is None or ("".join(parse.bunsetsu(line)) == line and all(parse.bunsetsu(line)))

    with closing(KnpParser(toy(tmp_path))) as parser:
        check()
    assert len(numbers(tmp_path / "pids")) == 4


FAULTS = [
    ("juman", "die"),
    ("juman", "skip"),
    ("knp", "die"),
    ("knp", "die_midway"),
    ("knp", "change_text"),
    ("knp", "bad_bytes"),
]


@pytest.mark.parametrize(("program", "fault"), [*FAULTS, ("knp", "flood")])
def test_a_sentence_gets_a_second_try_on_fresh_programs(tmp_path, program, fault):
    assert parse_with_fault(tmp_path, program, fault, 1) == PARSES
    assert len(set(numbers(tmp_path / "attempts"))) == 2


@pytest.mark.parametrize(("program", "fault"), FAULTS)
def test_a_sentence_fails_alone_after_two_tries(tmp_path, program, fault):
    assert parse_with_fault(tmp_path, program, fault, 99) == WITHOUT_TRAPPED
    assert len(numbers(tmp_path / "attempts")) == 2


def test_a_hang_is_killed_with_its_children_even_if_they_ignore_sigterm(tmp_path):
    assert parse_with_fault(tmp_path, "juman", "hang_stubbornly", 1, deadline_seconds=1) == PARSES


def test_a_sentence_that_always_hangs_fails_alone(tmp_path):
    assert parse_with_fault(tmp_path, "knp", "hang", 99, deadline_seconds=1) == WITHOUT_TRAPPED


def test_an_extra_answer_is_not_given_to_the_next_line(tmp_path):
    assert parse_with_fault(tmp_path, "knp", "repeat", 99) == PARSES


@pytest.mark.parametrize(("fault", "expected"), [("give_up", WITHOUT_TRAPPED), ("chatter", PARSES)])
def test_refusals_and_warnings_cost_no_restart(tmp_path, capfd, fault, expected):
    assert parse_with_fault(tmp_path, "knp", fault, 99) == expected
    assert len(numbers(tmp_path / "pids")) == 2
    assert capfd.readouterr().err == ""


def test_programs_that_died_between_calls_cost_no_sentence(tmp_path):
    with closing(KnpParser(toy(tmp_path))) as parser:
        parser.parse(LINES, True)
        for pid in numbers(tmp_path / "pids"):
            psutil.Process(pid).kill()
        assert parser.parse(LINES, True) == PARSES


def test_an_interrupt_leaves_no_program_and_no_stale_answer(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with closing(KnpParser(toy(tmp_path))) as parser:
        parser.parse(LINES, True)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(knp, "read", interrupt)
            parser.parse(LINES, True)
        assert not survivors(tmp_path)
        assert parser.parse(LINES[::-1], True) == PARSES[::-1]


def test_a_forgotten_parser_stops_its_programs(tmp_path):
    KnpParser(toy(tmp_path)).parse(LINES, True)
    assert not survivors(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"knp_command": "no-such-knp"}, "data.knp.knp_command: there is no program 'no-such-knp'.*builtin"),
        ({"juman_command": ""}, "data.knp.juman_command: there is no program"),
        ({"knp_flags": "-r 'open"}, "data.knp.knp_flags: No closing quotation"),
        ({"knp_command": python("import sys; sys.exit('no rc file')")}, "KNP ended with status 1.*no rc"),
        ({"juman_command": python("input(); print('EOS', flush=True); input()")}, r"JUMAN \(.*prints only EOS"),
        ({"knp_command": python("print('本を──┐\\nEOS', flush=True); input()")}, "table format"),
        ({"knp_flags": "-bnst"}, "no bunsetsu with heads.*data.knp.knp_flags "),
        ({"knp_command": python("import time; time.sleep(120)"), "startup_seconds": 0.2}, "within 0.2 s"),
    ],
)
def test_a_broken_installation_is_an_input_error(tmp_path, changes, message):
    before = psutil.Process().children()
    with pytest.raises(InputError, match=message):
        version(toy(tmp_path, **changes))
    with pytest.raises(InputError, match=message):
        KnpParser(toy(tmp_path, **changes)).parse(LINES, True)
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("import sys\nfor _ in sys.stdin: print('EOS', flush=True)", "prints only EOS"),
        ("import sys\nfor _ in sys.stdin: print('名詞\\nEOS', flush=True)", "does not print .* in JUMAN's format"),
        ("import sys; sys.exit('no jumanrc')", "gives no answer.*no jumanrc"),
    ],
)
def test_a_broken_juman_is_named_as_the_cause(tmp_path, code, fault):
    with pytest.raises(InputError, match=rf"(?s)^data.knp.juman_command: JUMAN .*{fault}") as refusal:
        version(toy(tmp_path, juman_command=python(code)))
    assert "knp_flags" not in str(refusal.value)


def wrapped(folder, name, command, on_v):
    """A program that works as `command`, and answers -v with the shell's `on_v`."""
    (folder / name).write_text(f'#!/bin/sh\ncase "$*" in *-v) {on_v}; exit;; esac\nexec {command} "$@"\n')
    (folder / name).chmod(0o755)
    return shlex.quote(str(folder / name))


@pytest.mark.parametrize("on_v", ["echo 'juman ' >&2", "echo JUMAN", 'echo "usage: $0"; false', "true"])
def test_a_juman_that_prints_no_number_is_known_by_its_file(tmp_path, on_v):
    settings = toy(tmp_path)
    builds = {
        "first": settings.juman_command,
        "moved": settings.juman_command,
        "other": f"env {settings.juman_command}",
    }
    first, moved, other = (
        version(replace(settings, juman_command=wrapped(tmp_path, name, command, on_v)))
        for name, command in builds.items()
    )
    assert first == moved != other
    assert json.loads(first)["juman"].lower().startswith("juman (build ")


def test_knp_needs_no_number_either_but_must_get_its_flags(tmp_path):
    settings = toy(tmp_path)
    nameless = replace(settings, knp_command=wrapped(tmp_path, "knp", settings.knp_command, "echo knp"))
    assert json.loads(version(nameless))["knp"].startswith("knp (build ")
    with pytest.raises(InputError, match="must pass its arguments on"):
        version(replace(settings, knp_command=wrapped(tmp_path, "knp", settings.knp_command, "true")))


def test_a_program_that_cannot_be_executed_is_an_input_error(tmp_path):
    (tmp_path / "knp").write_bytes(b"\0")
    (tmp_path / "knp").chmod(0o755)
    with pytest.raises(InputError, match="did not start"):
        version(toy(tmp_path, knp_command=shlex.quote(str(tmp_path / "knp"))))


def test_no_shell_reads_the_flags(tmp_path):
    made = tmp_path / "made"
    with closing(KnpParser(toy(tmp_path, knp_flags=f"-tab $(touch {made}) > {made}"))) as parser:
        assert parser.parse(LINES, True) == PARSES
    assert not made.exists()


def test_version_follows_releases_and_flags_but_not_paths_or_deadlines(tmp_path):
    settings = toy(tmp_path)
    (tmp_path / "moved").symlink_to(sys.executable)
    moved = shlex.join([str(tmp_path / "moved"), *shlex.split(settings.knp_command)[1:]])
    base = version(settings)
    assert json.loads(base)["revision"] == knp.REVISION
    assert version(replace(settings, knp_command=moved, deadline_seconds=99, startup_seconds=99)) == base

    changes = {name: f"{getattr(settings, name)} -x" for name in ("juman_flags", "knp_flags_without_heads")}
    changes |= {"knp_flags": "-tab", "knp_command": f"{settings.knp_command} -dpnd"}
    versions = [base, *(version(replace(settings, **{name: value})) for name, value in changes.items())]
    for program in ("juman", "knp"):
        (tmp_path / f"{program}.release").write_text("2.0")
        versions.append(version(settings))
    assert len(set(versions)) == len(versions)
    assert not survivors(tmp_path)


def test_importing_warns_of_nothing():
    subprocess.run([sys.executable, "-W", "error", "-c", "import mtsweep.datasets.bunsetsu.knp"], check=True)
