"""A plug-in's modules as one text, and how they are imported from it.

Each text is a package of its own, named by its digest, in which the modules' `import` statements find each other.
So an edited module is a new one even in a process that has the old, and nothing else in the process sees either.
"""

import builtins
import hashlib
import json
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib import import_module, metadata
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, Self

_PREFIX = re.compile(r"plugin_[0-9a-f]{16}\.")


@dataclass
class PluginSource:
    """It holds no path, so moving a folder changes no key."""

    modules: dict[str, str] = field(default_factory=dict)
    """The code of each of the user's modules, by its full name."""
    packages: list[str] = field(default_factory=list)
    """Those of them that are packages."""
    installed: list[str] = field(default_factory=list)
    """The top-level ones that are not beside the spec. A node's copy of one supplies its other files."""
    compiled: dict[str, str] = field(default_factory=dict)
    """The digest of each of the user's modules that has no code to send."""
    libraries: dict[str, str] = field(default_factory=dict)
    """The release of each distribution that the modules import."""

    def to_text(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(**json.loads(text))


def is_given(top_level: str) -> bool:
    """Whether every worker has the module, so that no file of the user's takes its place in an `import`."""
    return top_level == "mtsweep" or top_level in sys.stdlib_module_names


def release(distribution: str) -> str:
    """Its version without the build, as in `+cpu`, which may differ between nodes."""
    return metadata.version(distribution).partition("+")[0]


def users_module(frame: FrameType) -> str | None:
    """The module of a plug-in that a frame runs in."""
    name = frame.f_globals.get("__name__", "")
    return plain_names(name) if _PREFIX.match(name) else None


def plain_names(message: str) -> str:
    return _PREFIX.sub("", message)


class _Importer(MetaPathFinder, Loader):
    def __init__(self, root: str, source: PluginSource) -> None:
        self.root, self.source = root, source

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root, _, name = fullname.partition(".")
        if root != self.root or (name and name not in self.source.modules):
            return None
        return ModuleSpec(fullname, self, is_package=not name or name in self.source.packages)

    def exec_module(self, module: ModuleType) -> None:
        if name := module.__name__.partition(".")[2]:
            self._point_at_installed_files(name, module)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(self.source.modules[name], name, "exec", dont_inherit=True), vars(module))

    def _point_at_installed_files(self, name: str, module: ModuleType) -> None:
        top_level, *inner = name.split(".")
        if top_level not in self.source.installed or not (found := find_spec(top_level)):
            return
        folders = [Path(folder, *inner) for folder in found.submodule_search_locations or ()]
        if not folders:
            module.__file__ = found.origin
        elif name in self.source.packages:
            module.__path__.extend(map(str, folders))
            module.__file__ = str(folders[0] / "__init__.py")
        else:
            module.__file__ = f"{folders[0]}.py"

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top_level = name.partition(".")[0]
        if level or top_level not in self.source.modules or is_given(top_level):
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.root}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{self.root}.{top_level}"]


@cache
def _package(text: str) -> str:
    source = PluginSource.from_text(text)
    for library, planned in source.libraries.items():
        with suppress(metadata.PackageNotFoundError):  # the import itself will fail, if it is ever reached
            if (found := release(library)) != planned:
                raise ImportError(f"a worker has {library} {found}, but the sweep was planned with {planned}.")
    importer = _Importer(f"plugin_{hashlib.sha256(text.encode()).hexdigest()[:16]}", source)
    sys.meta_path.insert(0, importer)
    return importer.root


def import_plugin(name: str, text: str) -> ModuleType:
    """The module `name` of a `PluginSource` that is given as text."""
    return import_module(f"{_package(text)}.{name}")
