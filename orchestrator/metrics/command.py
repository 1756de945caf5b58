"""A program that gives a score for each segment: how COMET or MetricX is used from an environment of its own."""

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from ...datasets.errors import InputError
from ..graph.digests import digest
from ..graph.step import unkeyed
from ..spec.settings import CommandSettings
from .averaged import Averaged
from .users_files import DigestOf, check_as_planned

_FILES = {
    "{sources}": "sources.txt",
    "{outputs}": "outputs.txt",
    "{references}": "references.txt",
    "{jsonl}": "segments.jsonl",
    "{scores}": "scores.txt",
}
_PLACEHOLDER = re.compile("|".join(map(re.escape, _FILES)))
_OURS_ALONE = ("PYTHONPATH", "PYTHONHOME")
"""They would give the program's Python our libraries."""


def _write_inputs(folder: Path, sources: list[str] | None, outputs: list[str], references: list[str]) -> None:
    sources = sources or [""] * len(outputs)
    records = [
        json.dumps({"source": source, "hypothesis": output, "reference": reference})
        for source, output, reference in zip(sources, outputs, references, strict=True)
    ]
    texts = {"{sources}": sources, "{outputs}": outputs, "{references}": references, "{jsonl}": records}
    for placeholder, lines in texts.items():
        # Most programs would end a line at a carriage return, and so shift one file against the others.
        (folder / _FILES[placeholder]).write_text(
            "".join(f"{' '.join(line.splitlines())}\n" for line in lines), "utf-8"
        )


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8", errors="replace").split("\n") if line.strip()]


@dataclass(frozen=True, kw_only=True)
class CommandMetric(Averaged):
    recipe: list[str]
    """The `command`, with the digest of each file in place of its path."""
    pattern: str | None
    version: str
    needs_sources: bool = False
    needs_users_files: bool = True
    command: list[str] = unkeyed()
    folder: str = unkeyed()
    files: dict[str, str] = unkeyed()
    timeout: float = unkeyed()

    @property
    def _signature(self) -> str:
        signature = f"command:{self.name}|recipe:{digest([self.recipe, self.pattern])[:16]}"
        return f"{signature}|version:{self.version}" if self.version else signature

    def _scores(self, sources: list[str] | None, outputs: list[str], references: list[str]) -> list[float]:
        check_as_planned(self.name, self.files)
        with TemporaryDirectory(prefix="mtsweep-") as temporary:
            work = Path(temporary)
            _write_inputs(work, sources, outputs, references)
            printed = self._run(work)
            if not any("{scores}" in argument for argument in self.command):
                return self._read(_lines(printed))
            if not (written := work / _FILES["{scores}"]).is_file():
                raise InputError(f"{self.name}: {self.command[0]} wrote nothing to {{scores}}.")
            return self._read(_lines(written))

    def _run(self, work: Path) -> Path:
        """Returns the file of what the program printed."""
        command = [_PLACEHOLDER.sub(lambda found: str(work / _FILES[found[0]]), part) for part in self.command]
        environment = {name: value for name, value in os.environ.items() if name not in _OURS_ALONE}
        printed, errors = work / "stdout", work / "stderr"
        try:
            with printed.open("wb") as stdout, errors.open("wb") as stderr:
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, cwd=self.folder, env=environment
                )
        except OSError as error:
            raise InputError(f"{self.name}: {command[0]} cannot be run in {self.folder}: {error.strerror}.") from None
        try:
            status = process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            raise InputError(f"{self.name}: no end after {self.timeout:g} seconds. Raise its `timeout`.") from None
        finally:
            _end(process)
        if status:
            last = "\n".join((_lines(errors) or _lines(printed))[-10:])[-2000:]
            raise InputError(f"{self.name}: {command[0]} ended with status {status}.\n{last}".rstrip())
        return printed

    def _read(self, lines: list[str]) -> list[float]:
        texts = lines
        if self.pattern:
            texts = [found[1] or "" for line in lines if (found := re.search(self.pattern, line))]
            if lines and not texts:
                raise InputError(f"{self.name}: its `pattern` matches no line. The last was {lines[-1]!r:.200}.")
        scores = []
        for text in texts:
            try:
                scores.append(float(text))
            except ValueError:
                raise InputError(
                    f"{self.name} gave {text!r:.200}, which is no number. Set a `pattern` whose group is the score."
                ) from None
        return scores


def _end(process: subprocess.Popen[bytes]) -> None:
    """With what it has started, since the program may be a wrapper round the one that holds the memory."""
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
        process.wait()


def _check(place: str, settings: CommandSettings) -> None:
    for argument in settings.run:
        if (whole := re.fullmatch(r"(?:-[\w-]+=)?(\{\w+\})", argument)) and whole[1] not in _FILES:
            raise InputError(f"{place}.run: {whole[1]} is none of {', '.join(_FILES)}.")
    if not any("{outputs}" in argument or "{jsonl}" in argument for argument in settings.run[1:]):
        raise InputError(f'{place}.run: list the program and each argument apart, with "{{outputs}}" or "{{jsonl}}".')
    if settings.pattern is not None:
        try:
            groups = re.compile(settings.pattern).groups
        except re.PatternError as error:
            raise InputError(f"{place}.pattern is no regular expression: {error}.") from None
        if groups != 1:
            raise InputError(f"{place}.pattern needs one group, in brackets, round the score. It has {groups}.")


def _program(place: str, written: str, folder: Path) -> Path:
    """Links are not followed, as an environment's `python` is one."""
    is_path = os.sep in written
    path = folder / Path(written).expanduser()
    if found := shutil.which(path if is_path else written):
        return Path(found).absolute()
    if is_path:
        raise InputError(f"{place}.run: {path} is missing, or may not be run.")
    raise InputError(f"{place}.run: `{written}` is not on the PATH. Give its path, as in ./{written}.")


def command_metric(title: str, settings: CommandSettings, folder: Path, digest_of: DigestOf) -> CommandMetric:
    place, folder = f"scoring.commands.{title}", (folder / Path(settings.folder).expanduser()).absolute()
    _check(place, settings)
    if not folder.is_dir():
        raise InputError(f"{place}.folder: there is no folder {folder}.")
    program = _program(place, settings.run[0], folder)
    files = {str(program): digest_of(program)}
    command, recipe = [str(program)], [files[str(program)]]
    for argument in settings.run[1:]:
        option = found[0] if (found := re.match(r"-[\w-]+=", argument)) else ""
        value = argument.removeprefix(option)
        if value.startswith("~/"):
            value = str(Path(value).expanduser())
        command.append(option + value)
        if (path := folder / value).is_file():
            files[str(path)] = digest_of(path)
            recipe.append(option + files[str(path)])
        elif re.fullmatch(r"[^\s{}]+\.(py|sh|pl|ckpt)", value):
            raise InputError(f"{place}.run: there is no file {path}.")
        else:
            recipe.append(argument)
    return CommandMetric(
        name=title.lower(),
        title=title,
        lower_is_better=settings.lower_is_better,
        lowest=settings.lowest,
        highest=settings.highest,
        decimals=settings.decimals,
        recipe=recipe,
        pattern=settings.pattern,
        version=settings.version,
        needs_sources=any("{sources}" in argument or "{jsonl}" in argument for argument in settings.run),
        command=command,
        folder=str(folder),
        files=files,
        timeout=settings.timeout,
    )
