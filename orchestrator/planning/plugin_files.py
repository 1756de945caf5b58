"""Finds the source of a plug-in that a spec names as `module:name`."""

import tokenize
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ...datasets.errors import InputError


def plugin_source(name: str, folder: Path) -> str:
    """The module lies in the spec's `folder`, or else where Python would import it from."""
    module = name.partition(":")[0]
    path = beside = folder.joinpath(*module.split(".")).with_suffix(".py")
    if not beside.is_file() and module != "__main__":
        with suppress(ImportError, ValueError):
            path = Path(found.origin) if (found := find_spec(module)) and found.origin else beside
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"{name}: there is no {beside}, and no installed module `{module}`.")
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
