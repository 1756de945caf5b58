"""Prepares a step's batch in a thread while the step before it runs."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class Prefetcher[T]:
    """Calls `prepare` once for each step, in order, and never for two at once."""

    def __init__(self, prepare: Callable[[int], T]) -> None:
        self._prepare, self._thread = prepare, ThreadPoolExecutor(1)
        self._next: Future[T] | None = None

    @property
    def ahead(self) -> bool:
        """Whether `prepare` has been called for a step that has not been taken."""
        return self._next is not None

    def take(self, step: int, go_ahead: bool) -> T:
        prepared = self._prepare(step) if self._next is None else self._next.result()
        self._next = self._thread.submit(self._prepare, step + 1) if go_ahead else None
        return prepared

    def close(self) -> None:
        self._thread.shutdown()
