"""Gathers a plug-in that a spec names as `module:name`, with the user's modules that it imports. Nothing is run."""

import ast
import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import invalidate_caches, metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path
from pkgutil import iter_modules

from ...datasets.errors import InputError
from ...objectives.plugin_modules import PluginSource, is_given, release


def _imports(code: str, package: str) -> Iterator[str]:
    """All that the code may import, anywhere in it. `from a import b` gives `a.b`, be that a module or not."""
    try:
        tree = ast.parse(code)
    except SyntaxError:  # reported if the module is run
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                with suppress(ImportError):  # a relative import outside any package
                    parent = resolve_name("." * level + (module or ""), package)
                    yield from (f"{parent}.{alias.name}" for alias in names)
            case ast.Call(ast.Name(function) | ast.Attribute(attr=function), [ast.Constant(str(name)), *_]):
                if function in ("import_module", "__import__"):
                    with suppress(ImportError):
                        yield resolve_name(name, package)


def _within(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    """Asking by the last part of the name keeps Python from looking for the package among those imported."""
    return PathFinder.find_spec(name.rpartition(".")[2], folders)


def _mapped(name: str) -> ModuleSpec | None:
    """An editable install may keep a package's parts elsewhere, and bring a finder that knows where."""
    finders = (finder for finder in sys.meta_path if finder is not PathFinder)
    return next(filter(None, (finder.find_spec(name, []) for finder in finders)), None)


def _in_site_packages(spec: ModuleSpec) -> bool:
    places = [spec.origin] if spec.origin else spec.submodule_search_locations or ()
    return all({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)


class _Gatherer:
    def __init__(self, folder: Path) -> None:
        self.source, self._folder = PluginSource(), folder
        self._inner_folders: dict[str, list[str]] = {}
        """Of each name that was looked for: where its submodules are, if it is a package of the user's."""
        self._waiting: list[str] = []

    @cached_property
    def _distributions(self) -> dict[str, list[str]]:
        return dict(metadata.packages_distributions())

    def add_plugin(self, module: str) -> None:
        """Its own package travels even from site-packages, and beside the spec it may have any name."""
        top_level = module.partition(".")[0]
        path = self._folder.joinpath(*module.split("."))
        if path.with_suffix(".py").is_file() or (path / "__init__.py").is_file():
            self._add(top_level, _within(top_level, [str(self._folder)]))
        elif not is_given(top_level):
            self._add(top_level, self._installed(top_level))
            self.source.installed.append(top_level)
        self._waiting.append(module)
        while self._waiting:
            self._visit(self._waiting.pop())

    def _installed(self, top_level: str) -> ModuleSpec | None:
        with suppress(ImportError, ValueError):
            return None if top_level == "__main__" else find_spec(top_level)

    def _visit(self, name: str) -> list[str]:
        if name in self._inner_folders:
            return self._inner_folders[name]
        parent, _, last = name.rpartition(".")
        if not parent:
            return self._add(name, self._top_level(name))
        if not (folders := self._visit(parent)):
            return []
        if last == "*":  # `__all__` may name any submodule
            self._waiting += [f"{parent}.{module.name}" for module in iter_modules(folders)]
            return []
        return self._add(name, _within(name, folders) or _mapped(name))

    def _top_level(self, name: str) -> ModuleSpec | None:
        """The module, if it is the user's. As in Python, a folder without `__init__.py` is the last choice."""
        if is_given(name):
            return None
        beside = _within(name, [str(self._folder)])
        if (beside and beside.origin) or not (installed := self._installed(name)):
            return beside
        if _in_site_packages(installed) and name in self._distributions:
            self.source.libraries |= {library: release(library) for library in self._distributions[name]}
            return None
        if beside and not installed.origin:
            return beside
        self.source.installed.append(name)
        return installed

    def _add(self, name: str, spec: ModuleSpec | None) -> list[str]:
        self._inner_folders[name] = folders = list(spec.submodule_search_locations or ()) if spec else []
        if not spec:
            return []
        try:
            content = Path(spec.origin).read_bytes() if spec.origin else b""
            if spec.origin and not spec.origin.endswith(".py"):
                self.source.compiled[name] = hashlib.sha256(content).hexdigest()
                return folders
            self.source.modules[name] = code = decode_source(content)
        except (OSError, SyntaxError, UnicodeError) as error:
            raise InputError(f"{spec.origin} cannot be read: {error}") from None
        if folders:
            self.source.packages.append(name)
        self._waiting += _imports(code, name if folders else name.rpartition(".")[0])
        return folders


def plugin_source(name: str, folder: Path) -> str:
    """A `PluginSource` as text. Each module lies in the spec's `folder`, or else where Python would import it from."""
    module = name.partition(":")[0]
    invalidate_caches()  # a notebook may have written a module a moment ago
    gatherer = _Gatherer(folder.absolute())
    gatherer.add_plugin(module)
    if module not in gatherer.source.modules:
        beside = folder.joinpath(*module.split(".")).with_suffix(".py")
        raise InputError(f"{name}: there is no {beside}, and no installed module `{module}`.")
    return gatherer.source.to_text()
