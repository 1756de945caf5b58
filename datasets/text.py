"""Reads line-aligned text, and keeps it as numbered shards of plain UTF-8.

Only a line feed ends a line. U+2028, U+0085, a form feed or a lone carriage return are text: splitting on them
would shift one side of a corpus against the other.
"""

import bz2
import codecs
import lzma
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BufferedIOBase
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, Any, cast

from xopen import xopen

from .errors import InputError

MAX_LINE_BYTES = 100_000
SHARD_LINES = 25_000
BLOCK_BYTES = 1 << 16

_BOM = "\ufeff"
_UNDECODABLE = "\udcff"  # half a surrogate pair, which no decoder gives
codecs.register_error("mtsweep", lambda error: (_UNDECODABLE, cast(UnicodeDecodeError, error).end))


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a user's file: plain, gzip, bzip2, xz or zstd."""
    try:
        with xopen(path, "rb", threads=0) as stream:
            # Python's bz2 and lzma would take a damaged later stream for padding, and end the file there in silence.
            if isinstance(inner := getattr(stream, "raw", stream), bz2.BZ2File | lzma.LZMAFile):
                cast(Any, inner)._buffer.raw._trailing_error = ()
            yield stream
    except InputError:
        raise
    except Exception as error:  # each decompressor has its own exception for a damaged file
        raise InputError(f"{path} cannot be read: {error}") from None


def decode_text(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[str]:
    """The stream's text, in blocks as they arrive. `name` is for messages."""
    decoder, number, raw = codecs.getincrementaldecoder(encoding)("mtsweep"), 1, True
    fix = "Save it as UTF-8, or give its `encoding` in the spec."
    while raw:
        raw = cast(BufferedIOBase, stream).read1(BLOCK_BYTES)
        text = decoder.decode(raw, final=not raw)
        if (place := text.find(_UNDECODABLE)) >= 0:
            number += text.count("\n", 0, place)
            raise InputError(f"{name}, line {number}: not {encoding.upper()}. {fix}")
        if number == 1 and any(line.count("\0") > max(1, len(line) // 4) for line in text.split("\n", 2)[:2]):
            raise InputError(f"{name}, line 1: full of NUL bytes, as UTF-16 is. {fix}")
        number += text.count("\n")
        yield text


def check_length(line: str, name: str, number: int, unit: str = "line") -> None:
    if len(line) > MAX_LINE_BYTES // 4 and len(line.encode()) > MAX_LINE_BYTES:
        raise InputError(f"{name}, {unit} {number}: longer than the limit of {MAX_LINE_BYTES:,} bytes.")


def _line_blocks(stream: IO[bytes], name: str, encoding: str) -> Iterator[list[str]]:
    def check_first(line: str) -> None:
        if "\r" in line.rstrip("\r"):
            raise InputError(f"{name}: its lines end in a bare carriage return. Save it with LF or CRLF.")

    def bare(lines: list[str]) -> list[str]:
        return [line.removeprefix(_BOM).rstrip("\r") for line in lines]

    number, rest = 1, ""
    for block in decode_text(stream, name, encoding):
        text = rest + block
        lines = text.split("\n")
        if max(map(len, lines)) > MAX_LINE_BYTES // 4:
            if number == len(lines) == 1:
                check_first(text)
            for own_number, line in enumerate(bare(lines), number):
                check_length(line, name, own_number)
        rest = lines.pop()
        number += len(lines)
        yield bare(lines) if "\r" in text or _BOM in text else lines
    if number == 1:
        check_first(rest)
    if rest.removeprefix(_BOM):
        yield bare([rest])


def decode_lines(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[str]:
    """The stream's lines, without line ends or byte order marks."""
    return chain.from_iterable(_line_blocks(stream, name, encoding))


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    def blocks() -> Iterator[list[str]]:
        with opened(path) as stream:
            yield from _line_blocks(stream, str(path), encoding)

    return chain.from_iterable(blocks())


def aligned_lines(*paths: str | Path) -> list[list[str]]:
    """The lines of files that must have as many as the first."""
    texts: list[list[str]] = []
    for path in paths:
        if not Path(path).exists():
            raise InputError(f"{path}: no such file.")
        texts.append(lines := list(read_lines(Path(path))))
        if not any(map(str.strip, texts[0])):
            raise InputError(f"{path} holds no text.")
        if len(lines) != len(texts[0]):
            blank = " The longer ends with a blank line." * (not max(lines, texts[0], key=len)[-1].strip())
            raise InputError(f"{path} has {len(lines):,} lines, but {paths[0]} has {len(texts[0]):,}.{blank}")
    return texts


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_bytes("\n".join([*lines, ""]).encode())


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


def passages(folder: Path, lines: int, most: int, characters: int) -> list[str]:
    """Up to `most` runs of lines, spread evenly over a text of so many `lines`, each with so many `characters`."""
    found, shard, end = [], lru_cache(1)(stored_lines), 0
    files = shards(folder)
    for start in (lines * part // most for part in range(most)):
        number, first = divmod(max(start, end), SHARD_LINES)
        passage, end = "", max(start, end)
        for line in islice(shard(files[number]), first, None) if number < len(files) else ():
            passage, end = f"{passage} {line.strip()}".strip(), end + 1
            if len(passage) >= characters:
                found.append(passage[:characters])
                break
    return found
