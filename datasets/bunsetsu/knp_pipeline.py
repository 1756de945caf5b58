"""Two long-lived programs joined by a pipe, with sentences streamed in and answers streamed out.

One thread writes, reads and watches the clock through a selector, so no full pipe can block it and the
deadline needs no signal. Each program leads its own process group, so that stopping a wrapper also stops
what it started.
"""

import os
import selectors
import signal
import subprocess
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress

_CHUNK_BYTES = 1 << 16
_MAX_ANSWER_BYTES = 1 << 21
_KEPT_STDERR_BYTES = 1000
_GRACE_SECONDS = 1.0


class NoAnswer(Exception):
    """A program did not start, died or hung."""


class Pipeline:
    """`juman | knp`. After `NoAnswer`, or a stream not read to its end, it is only good for closing."""

    def __init__(self, juman: Sequence[str], knp: Sequence[str]) -> None:
        # Keeps the newline before each answer, so that an empty one also ends in \nEOS\n.
        self._unread = b"\n"
        self._stderr_tail = b""
        with ExitStack() as ours, ExitStack() as theirs:
            processes: list[subprocess.Popen[bytes]] = []
            ours.callback(_stop, processes)
            juman_in, self._stdin = _pipe(theirs, ours)
            knp_in, juman_out = _pipe(theirs, theirs)
            self._stdout, knp_out = _pipe(ours, theirs)
            self._stderr, errors = _pipe(ours, theirs)
            os.set_blocking(self._stdin, False)
            for command, stdin, stdout in ((juman, juman_in, juman_out), (knp, knp_in, knp_out)):
                try:
                    process = subprocess.Popen(
                        command, stdin=stdin, stdout=stdout, stderr=errors, start_new_session=True
                    )
                except OSError as error:
                    raise NoAnswer(f"`{command[0]}` did not start ({error.strerror})") from error
                processes.append(process)
            self._processes = processes
            self._release = weakref.finalize(self, ours.pop_all().close)

    def answers(self, texts: Sequence[str], seconds: float) -> Iterator[str]:
        """What is printed before each `EOS`. Each answer has `seconds` from when it is asked for."""
        unsent = memoryview("".join(f"{text}\n" for text in texts).encode())
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdin, selectors.EVENT_WRITE)
            selector.register(self._stdout, selectors.EVENT_READ)
            selector.register(self._stderr, selectors.EVENT_READ)
            for _ in texts:
                deadline = time.monotonic() + seconds
                while (end := self._unread.find(b"\nEOS\n")) < 0:
                    wait = min(deadline - time.monotonic(), 3600)  # a selector overflows on a huge time-out
                    ready = {key.fd for key, _ in selector.select(wait)}
                    if self._stderr in ready and not self._read_stderr():
                        selector.unregister(self._stderr)
                    if self._stdin in ready and not (unsent := self._write(unsent)):
                        selector.unregister(self._stdin)
                    if self._stdout in ready:
                        self._read_stdout()
                    elif wait <= 0:
                        raise self._no_answer(f"no answer came within {seconds:g} s")
                answer, self._unread = self._unread[1 : end + 1], self._unread[end + len("\nEOS") :]
                yield answer.decode(errors="replace")

    def close(self) -> None:
        self._release()

    def _write(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._stdin, unsent[:_CHUNK_BYTES]) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:  # Answers to earlier sentences may still be on their way.
            return unsent[:0]

    def _read_stdout(self) -> None:
        chunk = os.read(self._stdout, _CHUNK_BYTES)
        if not chunk:
            raise self._no_answer("the output ended")
        self._unread += chunk
        if len(self._unread) > _MAX_ANSWER_BYTES:
            raise self._no_answer("the output goes on without an EOS line")

    def _read_stderr(self) -> bool:
        chunk = os.read(self._stderr, _CHUNK_BYTES)
        self._stderr_tail = (self._stderr_tail + chunk)[-_KEPT_STDERR_BYTES:]
        return bool(chunk)

    def _no_answer(self, reason: str) -> NoAnswer:
        """Closes the pipeline, since only stopped programs can tell which of them failed."""
        os.set_blocking(self._stderr, False)
        with suppress(BlockingIOError):
            self._read_stderr()
        self.close()
        facts = [reason]
        for name, process in zip(("the analyser", "KNP"), self._processes, strict=True):
            if process.returncode not in (0, -signal.SIGTERM, -signal.SIGPIPE):
                facts.append(f"{name} ended with status {process.returncode}")
        if message := self._stderr_tail.decode(errors="replace").strip():
            facts.append(f"stderr says {message!r}")
        return NoAnswer("; ".join(facts))


def _pipe(reader_owner: ExitStack, writer_owner: ExitStack) -> tuple[int, int]:
    reader, writer = os.pipe()
    reader_owner.callback(os.close, reader)
    writer_owner.callback(os.close, writer)
    return reader, writer


def _stop(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    """SIGTERM comes first: `docker run` passes it on to the container, which SIGKILL would leave running."""
    for process in processes:
        _signal_group(process, signal.SIGTERM)
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        _signal_group(process, signal.SIGKILL)
        process.wait()


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
