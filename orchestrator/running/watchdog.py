"""A process that clears a private Ray away when its driver is done, or dies without a word.

Ray's own processes die with the driver, but a busy worker does not, nor an agent that is still starting, nor a program
that a worker has started. Each is known by a variable that it inherits. The watchdog has a session of its own, so it
outlives the terminal. This file is run as a script, and so imports nothing of mtsweep.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_MARK = "MTSWEEP_RAY"


@contextmanager
def watched(scratch: Path) -> Iterator[dict[str, str]]:
    """Yields the variables to start Ray with. Once the block or this process ends, so does all that has them."""
    watchdog = subprocess.Popen(
        [sys.executable, "-P", __file__, scratch],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        # Without SPT_NOENV, a worker writes its title over the environment that other processes can read.
        yield {_MARK: str(scratch), "SPT_NOENV": "1"}
    finally:
        watchdog.communicate(b"\n")  # a child that the caller has forked may hold the pipe open


def _marked(scratch: str) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):  # it has gone, or is another user's
            if (process := psutil.Process(pid)).environ().get(_MARK) == scratch:
                found.append(process)
    return found


def _clear_away(scratch: str) -> None:
    killed: set[psutil.Process] = set()
    while left := set(_marked(scratch)) - killed:  # one may have started another meanwhile
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        killed |= left
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    os.read(sys.stdin.fileno(), 1)
    _clear_away(sys.argv[1])
