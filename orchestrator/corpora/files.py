"""Finds the files that a source names, and works out how to read each."""

import glob
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...datasets.errors import InputError
from ...datasets.formats import READERS, estimate_size
from ...datasets.formats.reading import File, Reading
from ...datasets.formats.recognition import COMPRESSED, reading_for
from ..graph.step import unkeyed
from ..store.locations import is_url
from .digests import Digests
from .downloads import cached_path, download
from .entries import Entry, for_language

_WILDCARD = re.compile(r"(\*\*/|\*+|\?|\[[^]/]+\])")


@dataclass(frozen=True)
class SourceFile:
    """One language's part of a user's file. It counts by its content, wherever it lies."""

    digest: str
    reading: Reading
    name: str = unkeyed()
    path: str = unkeyed()


def _size_of(found: Sequence[SourceFile]) -> tuple[float, float]:
    """Roughly how many lines these files have, and how many bytes each, going by the largest."""
    sizes = [Path(one.path).stat().st_size for one in found]
    largest = found[sizes.index(max(sizes))]
    lines, each = estimate_size(File(Path(largest.path), largest.reading))
    return lines * sum(sizes) / max(1, *sizes), each


class Finder:
    """`root` is `data.root`, and `folder` holds the spec."""

    def __init__(self, root: str, folder: Path, digests: Digests) -> None:
        self._url = root.rstrip("/") if is_url(root) else None
        self._root = folder if self._url else folder / Path(root).expanduser()
        self._digests = digests
        self._known: dict[str, Any] = {}

    def _once(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Cells with other `data` settings ask for the same files again."""
        if (key := repr([function.__name__, arguments])) not in self._known:
            self._known[key] = function(*arguments)
        return self._known[key]

    def size(self, found: Sequence[SourceFile]) -> tuple[float, float]:
        return self._once(_size_of, found)

    def _download(self, place: str, url: str, sha256: str | None) -> Path:
        if not url.lower().startswith(("http://", "https://")):
            raise InputError(f"{place}: only http and https URLs are downloaded, not {url}.")
        if not sha256:
            raise InputError(f"{place}: a URL needs its checksum, as in {{path: URL, sha256: 64 hexadecimal digits}}.")
        path = cached_path(url, sha256)
        if not path.is_file() or self._digests.of(path) != sha256:
            download(place, url, sha256)
        return path

    def _local(self, place: str, name: str) -> dict[tuple[str, ...], Path]:
        """The files of a name, by what its wildcards stand for in each."""
        pattern = str(Path(name).expanduser())
        # IWSLT's test set has source files only. The reference for x-y is the source of y-x.
        direction = re.search(r"\.mltlng\.(\w+)-(\w+)\.\2\.xml", pattern)
        mirrored = (
            [pattern.replace(f"{direction[1]}-{direction[2]}", f"{direction[2]}-{direction[1]}")] if direction else []
        )
        for plain in (pattern, *mirrored):
            for suffix in ("", *COMPRESSED):
                if (path := self._root / f"{plain}{suffix}").is_file():
                    return {(): path}
        parts = _WILDCARD.split(pattern)
        captures = re.compile("".join("(.*)" if index % 2 else re.escape(part) for index, part in enumerate(parts)))
        matches = map(captures.fullmatch, glob.glob(pattern, root_dir=self._root, recursive=True))  # noqa: PTH207
        found = {match.groups(): path for match in matches if match and (path := self._root / match[0]).is_file()}
        if not found:
            wanted = (self._root / [pattern, *mirrored][-1]).resolve()
            raise InputError(f"{place}: there is no file {wanted}. Names start from data.root, and that from the spec.")
        if twice := set(found.values()) & {
            path.with_suffix("") for path in found.values() if path.suffix in COMPRESSED
        }:
            raise InputError(f"{place}: {name} matches both {min(twice)} and its compressed copy.")
        return dict(sorted(found.items()))

    def _paths(self, place: str, name: str, sha256: str | None) -> dict[tuple[str, ...], Path]:
        if sha256 and not re.fullmatch("[0-9a-f]{64}", sha256):
            raise InputError(f"{place}.sha256: should be 64 hexadecimal digits, not {sha256!r:.80}.")
        if is_url(name) or (self._url and not Path(name).expanduser().is_absolute()):
            return {(): self._download(place, name if is_url(name) else f"{self._url}/{name}", sha256)}
        paths = self._local(place, name)
        for path in paths.values() if sha256 else ():
            if (digest := self._digests.of(path)) != sha256:
                raise InputError(f"{place}.sha256: {path} has the checksum {digest}.")
        return paths

    def _reading(self, place: str, path: Path, source: Entry, language: str, held: Sequence[str]) -> Reading:
        """`held` are the languages that the file should have."""
        reading = self._once(reading_for, path, source, language, held, "spec", source.shared_columns)
        if READERS[reading.reader].one_language and len(held) > 1:
            raise InputError(
                f"{place}: {path.name} seems to hold one language. Put {{lang}} in the name, to stand for each "
                "side's language, or give a `path` for each, or state the `format`."
            )
        return reading

    def find(self, place: str, source: Entry, languages: Sequence[str]) -> dict[str, list[SourceFile]]:
        """`languages` are in the order of the pair's name. The sides' lists match file for file."""
        names, paths = {}, {}
        for language in languages:
            written = for_language(source.path, language)
            names[language] = written.replace("{lang}", language).replace("{pair}", "-".join(languages))
            sha256 = for_language(source.sha256, language)
            paths[language] = self._paths(place, names[language], sha256 and sha256.lower().removeprefix("sha256:"))
        for side in paths.values():
            for other in languages:
                if alone := side.keys() - paths[other].keys():
                    raise InputError(f"{place}: {side[min(alone)]} has no partner in {other}.")
        together = len(set(names.values())) == 1
        return {
            language: [
                SourceFile(
                    name=f"{names[language]} ({language})" if together and len(languages) > 1 else names[language],
                    path=str(path.absolute()),
                    digest=self._digests.of(path),
                    reading=self._reading(place, path, source, language, sorted(languages) if together else [language]),
                )
                for path in paths[language].values()
            ]
            for language in languages
        }
