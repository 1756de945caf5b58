import bz2
import gzip
import io
import lzma
import os

import numpy as np
import pytest
from xopen import xopen

from mtsweep.datasets import text
from mtsweep.datasets.errors import InputError
from mtsweep.datasets.ragged import Ragged, join_ragged, write_ragged

LINES = ["一つ目。", "", "a\u2028b\x85c\x0cd\re\0f", '"quoted"\tand tabbed ']
CLEAN = "".join(f"{line}\n" for line in LINES).encode()


SAVED = {
    "plain": CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "no final newline": CLEAN[:-1],
    "対訳.gz": gzip.compress(CLEAN),
    "a.bz2": bz2.compress(CLEAN),
    "a.xz": lzma.compress(CLEAN),
    "gzip without its suffix": gzip.compress(CLEAN),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_lines(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert list(text.read_lines(tmp_path / name)) == LINES


def test_zstd(tmp_path):
    with xopen(tmp_path / "a.zst", "wb", threads=0) as file:
        file.write(CLEAN)
    assert list(text.read_lines(tmp_path / "a.zst")) == LINES


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"fine\n" + "日本語\n".encode("shift_jis"), "line 2: not UTF-8"),
        ("one\ntwo\n".encode("utf-16"), "line 1: .*UTF-16"),
        ("one\ntwo\n".encode("utf-16-le"), "UTF-16"),
        (b"one\rtwo\r", "carriage return"),
        (b"one\rtwo\rthree\n", "carriage return"),
        (b"one\r" * 100_000, "carriage return"),
        (b"ok\n" + b"x" * 200_000, "line 2: longer than the limit"),
        (gzip.compress(CLEAN * 100)[:-12], "cannot be read"),
        (bz2.compress(CLEAN) + bz2.compress(CLEAN).replace(b"1AY", b"1AX"), "cannot be read"),
        (lzma.compress(CLEAN) + b"damage" + lzma.compress(CLEAN), "cannot be read"),
    ],
    ids=[
        "shift_jis",
        "utf-16",
        "utf-16 without a bom",
        "cr",
        "cr with a final lf",
        "a large file with cr",
        "long",
        "cut off",
        "a second bz2 stream",
        "a second xz stream",
    ],
)
def test_an_unreadable_file_is_named(tmp_path, saved, message):
    (tmp_path / "bad").write_bytes(saved)
    with pytest.raises(InputError, match=f"bad.*{message}"):
        list(text.read_lines(tmp_path / "bad"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "euc-jp"])
@pytest.mark.parametrize("block", [1, 2, 3, 7])
def test_lines_do_not_depend_on_how_the_bytes_arrive(tmp_path, monkeypatch, encoding, block):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    (tmp_path / "a").write_bytes(saved := "猫\r\n\r\na\rb\n犬".encode(encoding))
    assert list(text.read_lines(tmp_path / "a", encoding)) == ["猫", "", "a\rb", "犬"]
    (tmp_path / "a").write_bytes(saved[:-1])
    with pytest.raises(InputError, match=f"line 4: not {encoding.upper()}"):
        list(text.read_lines(tmp_path / "a", encoding))


def test_whole_lines_are_given_without_waiting_for_more():
    reading_end, writing_end = os.pipe()
    os.set_blocking(reading_end, False)  # so that a further read fails, and does not hang
    with os.fdopen(reading_end, "rb") as pipe, os.fdopen(writing_end, "wb", buffering=0) as writer:
        blocks = text.decode_blocks(pipe, "a pipe")
        writer.write(b"one\r\ntwo\nthr")
        assert next(blocks) == ["one", "two"]
        writer.write(b"ee\n")
        assert next(blocks) == ["three"]


def test_standard_input_is_not_told_to_change_a_spec():
    with pytest.raises(InputError, match=r"^standard input, line 1: not UTF-8\. Convert it to UTF-8\.$"):
        list(text.decode_lines(io.BytesIO(b"caf\xe9\n"), "standard input"))


@pytest.mark.parametrize("library", [bz2, lzma])
def test_the_library_alone_would_end_a_damaged_file_in_silence(tmp_path, library):
    """If the first assertion fails, `_refuse_damaged_streams` can go."""
    (path := tmp_path / "a").write_bytes(library.compress(CLEAN) + b"damage" + library.compress(CLEAN))
    with library.open(path) as file:
        assert file.read() == CLEAN
    with pytest.raises(InputError, match="cannot be read"):
        list(text.read_lines(path))


def test_shards_hold_the_lines_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "SHARD_LINES", 3)
    assert text.write_shards(tmp_path, iter(LINES * 10)) == 40
    shards = sorted(tmp_path.iterdir())
    assert [line for shard in shards for line in text.stored_lines(shard)] == LINES * 10
    assert [text.first_line_of(shard.name) for shard in shards] == list(range(0, 40, 3))


def test_joined_token_arrays_hold_every_row(tmp_path):
    parts = [[[1, 2], [], [70_000]], [[]], [[4, 5, 6]]]
    folders = [tmp_path / str(index) for index in range(3)]
    for folder, rows in zip(folders, parts, strict=True):
        folder.mkdir()
        write_ragged(folder, rows)
    join_ragged(tmp_path, folders)
    joined = Ragged(tmp_path)
    assert [joined[line] for line in range(len(joined))] == [row for rows in parts for row in rows]
    assert joined.lengths(np.array([4, 1])).tolist() == [3, 0]
    assert joined.distinct(np.array([4, 1, 2])).tolist() == [4, 5, 6, 70_000]
