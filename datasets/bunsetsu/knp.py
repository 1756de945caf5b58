"""Bunsetsu and their heads from real KNP, behind Juman++ or JUMAN.

A whole batch is streamed through one pipeline. Answers come in order, so when the stream breaks, the first
unanswered sentence is the suspect: it leads the rest of the batch into a fresh pipeline, and fails if it
breaks that one too.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import dropwhile
from pathlib import Path

from ..errors import InputError
from .knp_output import WrongAnswer, read
from .knp_pipeline import NoAnswer, Pipeline
from .knp_settings import KnpSettings
from .knp_text import Sentence, prepare
from .parse import Parse

REVISION = 1
"""Raise this when a change to the `knp*` modules alters any parse."""

PROBE = "妹は駅で買った弁当を食べた。"
"""Every new pipeline must parse this before it is given work."""

_FIX = (
    "Check that `juman_command` and `knp_command` under data.knp work in a terminal (docs/knp.md shows how "
    "to run them from Docker), or set data.parser to builtin."
)


class KnpParser:
    """Starts its programs on first use; `InputError` if they do not work. For one thread at a time."""

    def __init__(self, settings: KnpSettings) -> None:
        self._settings = settings
        self._pipelines: dict[bool, Pipeline] = {}  # by `heads`, since KNP's flags differ

    def parse(self, lines: Sequence[str], heads: bool) -> list[Parse | None]:
        prepared = [prepare(line) for line in lines]
        parses = iter(self._parse([sentence for sentence in prepared if sentence], heads))
        return [next(parses) if sentence else None for sentence in prepared]

    def close(self) -> None:
        while self._pipelines:
            self._pipelines.popitem()[1].close()

    def _parse(self, sentences: Sequence[Sentence], heads: bool) -> list[Parse | None]:
        parses: list[Parse | None] = []
        suspect = None
        while rest := sentences[len(parses) :]:
            # A pipeline is put back only when it owes nothing, so not even an interrupt leaves stale answers.
            pipeline = self._pipelines.pop(heads, None) or _start(self._settings, heads)[0]
            try:
                answers = pipeline.answers([sentence.text for sentence in rest], self._settings.deadline_seconds)
                for answer, sentence in zip(answers, rest, strict=True):
                    parses.append(read(answer, sentence, heads))
                self._pipelines[heads] = pipeline
            except (NoAnswer, WrongAnswer):
                if suspect == len(parses):
                    parses.append(None)
                else:
                    suspect = len(parses)
            finally:
                if heads not in self._pipelines:
                    pipeline.close()
        return parses


def version(settings: KnpSettings) -> str:
    """Identifies what decides the parses. `InputError` unless a sentence parses with and without heads."""
    analyses = hashlib.sha256()
    for heads in (True, False):
        pipeline, answer = _start(settings, heads)
        pipeline.close()
        # What KNP prints reflects the dictionaries, which have no version. Its comment line holds the date.
        analyses.update(re.sub(r"(?m)^#.*\n", "", answer).encode())
    identity: dict[str, object] = {"revision": REVISION, "probe": analyses.hexdigest()[:12]}
    for program in ("juman", "knp"):
        command, flags = _command(settings, f"{program}_command"), _words(settings, f"{program}_flags")
        identity[program] = _program_version(program, command, flags, settings.startup_seconds)
        identity[f"{program}_flags"] = shlex.join([*_options(command), *flags])
    identity["knp_flags_without_heads"] = shlex.join(_words(settings, "knp_flags_without_heads"))
    return json.dumps(identity, ensure_ascii=False)


def _start(settings: KnpSettings, heads: bool) -> tuple[Pipeline, str]:
    """A pipeline that has just parsed `PROBE`, and its answer."""
    knp_flags = "knp_flags" if heads else "knp_flags_without_heads"
    juman = [*_command(settings, "juman_command"), *_words(settings, "juman_flags")]
    knp = [*_command(settings, "knp_command"), *_words(settings, knp_flags)]
    with ExitStack() as on_failure:
        try:
            pipeline = Pipeline(juman, knp)
            on_failure.callback(pipeline.close)
            (answer,) = pipeline.answers([PROBE], settings.startup_seconds)
            parse = read(answer, Sentence(PROBE, range(len(PROBE) + 1)), heads)
            if parse is None or len(parse.ends) == 1:
                raise WrongAnswer(f"the answer has no bunsetsu{' with heads' if heads else ''}: {answer[:200]!r}")
        except (NoAnswer, WrongAnswer) as error:
            on_failure.close()
            _check_juman(juman, settings.startup_seconds)
            advice = _FIX
            if isinstance(error, WrongAnswer):
                advice = f"data.knp.{knp_flags} must select KNP's table format. {_FIX}"
            raise InputError(
                f"data.knp: `{shlex.join(juman)} | {shlex.join(knp)}` cannot parse a test sentence: {error}. {advice}"
            ) from error
        on_failure.pop_all()
    return pipeline, answer


def _check_juman(juman: Sequence[str], seconds: float) -> None:
    """Tries the analyser alone, since whatever is wrong with it also shows as a fault of KNP's."""
    try:
        with closing(Pipeline(juman, ["cat"])) as pipeline:
            (answer,) = pipeline.answers([PROBE], seconds)
    except NoAnswer as error:
        fault = f"gives no answer to a test sentence: {error}"
    else:
        # A morpheme's line starts with its surface, and has at least 11 columns. An alternative's starts with @.
        rows = [line.split(" ") for line in answer.splitlines() if not line.startswith(("@ ", "#"))]
        if "".join(row[0] for row in rows if len(row) >= 11) == PROBE:
            return
        if answer.strip():
            fault = f"does not print a test sentence's morphemes in JUMAN's format, but {answer[:200]!r}"
        else:
            fault = "prints only EOS for a test sentence, as Debian 12's package does for any input"
    raise InputError(
        f"data.knp.juman_command: JUMAN (`{shlex.join(juman)}`) {fault}. Check data.knp.juman_flags, use another build "
        "of JUMAN or Juman++ (docs/knp.md shows how to run one from Docker), or set data.parser to builtin."
    )


def _words(settings: KnpSettings, name: str) -> list[str]:
    try:
        return [os.path.expanduser(word) for word in shlex.split(getattr(settings, name))]  # noqa: PTH111
    except ValueError as error:
        raise InputError(f"data.knp.{name}: {error}. Quote it as you would in a shell.") from error


def _command(settings: KnpSettings, name: str) -> list[str]:
    words = _words(settings, name)
    if words and shutil.which(words[0]):
        return words
    fix = f"Install it, set data.knp.{name} to its path or to a Docker command (docs/knp.md)"
    if name == "juman_command" and shutil.which("juman"):
        fix = "Set it to `juman`, which is installed"
    program = words[0] if words else ""
    raise InputError(f"data.knp.{name}: there is no program {program!r}. {fix}, or set data.parser to builtin.")


def _options(command: Sequence[str]) -> list[str]:
    """The words of a command that may affect parses, such as flags or an image, without programs' paths."""
    words = dropwhile(lambda word: not word.startswith("-"), command)
    return [word for word in words if not (os.sep in word and shutil.which(word))]


def _program_version(program: str, command: Sequence[str], flags: Sequence[str], seconds: float) -> str:
    """What it prints for -v. A build that has no number to print is known by its files instead."""
    asking = [*command, *flags, "-v"]
    try:
        done = subprocess.run(asking, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired as error:
        raise InputError(f"data.knp: `{shlex.join(asking)}` did not finish in {seconds:g} s. {_FIX}") from error
    # Juman++ answers on stdout, the others on stderr, where Docker may add warnings of its own.
    printed = (done.stdout + b"\n" + done.stderr).decode(errors="replace")
    if numbered := re.search(r"(?im)^(?:juman|knp)\S* .*\d.*", printed):
        return numbered.group().strip()
    if program == "knp" and not printed.strip():  # then it would not get the flags that decide its parses either
        raise InputError(
            f"data.knp: `{shlex.join(asking)}` printed nothing. A wrapper script must pass its arguments on."
        )
    named = re.search(r"(?im)^(?:juman|knp).*", printed)
    return f"{named.group().strip() if named else program} (build {_files_digest(command)})"


def _files_digest(command: Sequence[str]) -> str:
    """Of the program, and of any script or other file that the command names."""
    digest = hashlib.sha256()
    for word in (shutil.which(command[0]) or command[0], *command[1:]):
        if os.path.isfile(word):  # noqa: PTH113, since a word may be too long for a path
            digest.update(Path(word).read_bytes())
    return digest.hexdigest()[:12]
