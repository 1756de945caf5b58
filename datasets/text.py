"""Reads line-aligned text, and keeps it as numbered shards of plain UTF-8.

Only a line feed ends a line. U+2028, U+0085, a form feed or a lone carriage return are text: splitting on them
would shift one side of a corpus against the other.
"""

import codecs
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import IO

from xopen import xopen

from .errors import InputError

MAX_LINE_BYTES = 100_000
SHARD_LINES = 25_000
ESTIMATE_LINES = 2000


def decode_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """The stream's lines, without line ends or byte order marks. `name` is for messages."""
    for number, raw in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), 1):
        if number == 1 and not raw.endswith(b"\n") and b"\r" in raw.rstrip(b"\r"):
            raise InputError(f"{name}: its lines end in a bare carriage return. Save it with LF or CRLF.")
        if len(raw) > MAX_LINE_BYTES:
            raise InputError(f"{name}, line {number}: longer than the limit of {MAX_LINE_BYTES:,} bytes.")
        try:
            line = raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n").decode()
        except UnicodeDecodeError as error:
            raise InputError(f"{name}, line {number}: not UTF-8 ({error.reason}). Save it as UTF-8.") from None
        if number <= 2 and raw.count(0) > max(1, len(raw) // 4):
            raise InputError(f"{name}, line {number}: full of NUL bytes, as UTF-16 is. Save it as UTF-8.")
        yield line


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a user's file: plain, gzip, bzip2, xz or zstd."""
    try:
        with xopen(path, "rb", threads=0) as stream:
            yield from decode_lines(stream, str(path))
    except InputError:
        raise
    except Exception as error:  # each decompressor has its own exception for a damaged file
        raise InputError(f"{path} cannot be read: {error}") from None


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def stored_lines(path: Path) -> list[str]:
    """The inverse of `write_lines`."""
    return path.read_bytes().decode().split("\n")[:-1]


def write_shards(folder: Path, lines: Iterator[str]) -> int:
    """Returns the number of lines."""
    total = 0
    for number in count():
        shard = list(islice(lines, SHARD_LINES))
        if not shard:
            break
        write_lines(folder / f"shard-{number:06d}.txt", shard)
        total += len(shard)
    return total


def first_line_of(shard: str) -> int:
    return int(shard.removeprefix("shard-").removesuffix(".txt")) * SHARD_LINES


def shards(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.txt"))


def sharded_lines(folder: Path) -> Iterator[str]:
    return chain.from_iterable(map(stored_lines, shards(folder)))


def estimate_size(path: Path) -> tuple[float, float]:
    """Roughly how many lines a file has, and how many bytes each, from its first lines."""
    head = list(islice(read_lines(path), ESTIMATE_LINES))
    text = "\n".join(head).encode() + b"\n"
    if len(head) < ESTIMATE_LINES:
        return len(head), len(text) / max(1, len(head))
    with path.open("rb") as file:
        plain = head[0].encode()[:20] in file.read(30)
    on_disk = len(text if plain else zlib.compress(text))
    return len(head) * path.stat().st_size / on_disk, len(text) / len(head)
