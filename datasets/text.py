"""Reads line-aligned text, and keeps it as numbered shards of plain UTF-8.

Only a line feed ends a line. U+2028, U+0085, a form feed or a lone carriage return are text: splitting on them
would shift one side of a corpus against the other.
"""

import bz2
import codecs
import lzma
from collections.abc import Iterable, Iterator, Sequence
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


class EncodingError(InputError):
    """Its message offers no setting, as standard input has none. A caller that has one adds it."""


def _refuse_damaged_streams(stream: Any) -> None:
    """Python's bz2 and lzma take a damaged later stream for padding, and end the file there in silence.

    They have no public switch for it. A test holds this to the library.
    """
    if isinstance(inner := getattr(stream, "raw", stream), bz2.BZ2File | lzma.LZMAFile):
        cast(Any, inner)._buffer.raw._trailing_error = ()


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a user's file: plain, gzip, bzip2, xz or zstd."""
    try:
        with xopen(path, "rb", threads=0) as stream:
            _refuse_damaged_streams(stream)
            yield stream
    except InputError:
        raise
    except Exception as error:  # each decompressor has its own exception for a damaged file
        raise InputError(f"{path} cannot be read: {error}") from None


def check_encoding(encoding: str, place: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"{place}: '{encoding}' is unknown. Try euc-jp, cp932 or utf-16.") from None


def decode_text(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[str]:
    """The stream's text, in blocks as they arrive. `name` is for messages."""
    decoder, number, raw = codecs.getincrementaldecoder(encoding)("mtsweep"), 1, True
    while raw:
        raw = cast(BufferedIOBase, stream).read1(BLOCK_BYTES)
        try:
            text = decoder.decode(raw, final=not raw)
        except UnicodeError:  # UTF-16 without its byte order mark
            text = _UNDECODABLE
        if number == 1 and any(line.count("\0") > max(1, len(line) // 4) for line in text.split("\n", 2)[:2]):
            raise EncodingError(f"{name}, line 1: full of NUL bytes, as UTF-16 is. Convert it to UTF-8.")
        if (place := text.find(_UNDECODABLE)) >= 0:
            number += text.count("\n", 0, place)
            raise EncodingError(f"{name}, line {number}: not {encoding.upper()}. Convert it to UTF-8.")
        number += text.count("\n")
        yield text


def is_overlong(line: str) -> bool:
    return len(line) > MAX_LINE_BYTES // 4 and len(line.encode()) > MAX_LINE_BYTES


def overlong_error(name: str, place: str) -> InputError:
    return InputError(f"{name}, {place}: longer than the limit of {MAX_LINE_BYTES:,} bytes. Split it.")


def cut_blocks(stream: IO[bytes], name: str, encoding: str, most: int) -> Iterator[list[str]]:
    """Blocks of lines, of which a longer one than `most` characters is cut to so many, and never held whole."""
    old_line_ends = InputError(f"{name}: its lines end in a bare carriage return. Save it with LF or CRLF.")
    total, returns, rest, skipping = 0, 0, "", False
    for block in decode_text(stream, name, encoding):
        if skipping:
            _, line_feed, block = block.partition("\n")
            skipping = not line_feed
        text = rest + block
        *lines, rest = text.split("\n")
        if len(rest) > most + 1:  # which leaves room for a byte order mark
            lines.append(rest)
            rest, skipping = "", True
        if "\r" in text or _BOM in text:
            lines = [line.removeprefix(_BOM).rstrip("\r") for line in lines]
            returns += sum(line.count("\r") for line in lines)
        if not lines:
            continue
        if not total and is_overlong(lines[0]) and lines[0].count("\r") > 1:
            raise old_line_ends
        total += len(lines)
        yield [line[:most] for line in lines] if len(text) > most else lines
    last = [rest.removeprefix(_BOM).rstrip("\r")[:most]] if rest.removeprefix(_BOM) else []
    if returns + sum(line.count("\r") for line in last) >= max(1, total + len(last)):
        raise old_line_ends
    if last:
        yield last


def decode_blocks(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[list[str]]:
    """The stream's lines, without line ends or byte order marks, in blocks as they arrive.

    No block is empty, and whole lines are never held back to wait for more.
    """
    total = 0
    for lines in cut_blocks(stream, name, encoding, MAX_LINE_BYTES + 1):
        if max(map(len, lines)) > MAX_LINE_BYTES // 4:
            for number, line in enumerate(lines, total + 1):
                if is_overlong(line):
                    raise overlong_error(name, f"line {number}")
        total += len(lines)
        yield lines


def decode_lines(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[str]:
    return chain.from_iterable(decode_blocks(stream, name, encoding))


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    def blocks() -> Iterator[list[str]]:
        with opened(path) as stream:
            yield from decode_blocks(stream, str(path), encoding)

    return chain.from_iterable(blocks())


def check_counts(path: str | Path, lines: list[str], first_path: str | Path, first_lines: list[str]) -> None:
    """Refuses a file that should match another line for line."""
    if not any(map(str.strip, first_lines)):
        raise InputError(f"{first_path} holds no text.")
    if len(lines) != len(first_lines):
        blank = "" if max(lines, first_lines, key=len)[-1].strip() else " The longer ends with a blank line."
        raise InputError(f"{path} has {len(lines):,} lines, but {first_path} has {len(first_lines):,}.{blank}")


def aligned_lines(*paths: str | Path) -> list[list[str]]:
    """The lines of files that must have as many as the first."""
    texts: list[list[str]] = []
    for path in paths:
        if not Path(path).exists():
            raise InputError(f"{path}: no such file.")
        texts.append(list(read_lines(Path(path))))
        check_counts(path, texts[-1], paths[0], texts[0])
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


def passages(shards: Sequence[Path], lines: int, most: int, characters: int) -> list[str]:
    """Up to `most` runs of lines, spread evenly over a text of so many `lines`, each with so many `characters`."""
    found, shard, end = [], lru_cache(1)(stored_lines), 0
    for start in (lines * part // most for part in range(most)):
        number, first = divmod(max(start, end), SHARD_LINES)
        passage, end = "", max(start, end)
        for line in islice(shard(shards[number]), first, None) if number < len(shards) else ():
            passage, end = f"{passage} {line.strip()}".strip(), end + 1
            if len(passage) >= characters:
                found.append(passage[:characters])
                break
    return found
