"""What is said when a worker dies."""

from ray.exceptions import RayTaskError


def cause_of(error: BaseException | None) -> str:
    if isinstance(error, RayTaskError):
        return f"{type(error.cause).__name__}: {error.cause}"
    return f"its worker died ({type(error).__name__}); it may have been killed or run out of memory"
