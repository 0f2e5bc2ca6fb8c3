"""A user's Python file with its own modules, kept apart from the process's other imports.

Its own modules are those in its folder, or in a folder that it adds to `sys.path`. Each is read
once, so what runs is what the digest describes, whatever is edited or cached meanwhile.
"""

import ast
import hashlib
import io
import sys
import threading
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, module_from_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ..base.errors import InputError
from ..base.given import explained
from ..base.shutdown import users_code
from ..base.text import suggestion

MAIN = "<khevo>"  # the file's own module name, which no import can ask for

_imports_lock = threading.RLock()  # sys.path and sys.modules belong to the whole process


class _Source(SourceFileLoader):
    """It ignores __pycache__, which misses an edit of equal length within the same second."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self.text = decode_source(self.get_data(path))

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.text, self.path, "exec", dont_inherit=True)


class UserModules:
    def __init__(self, path: Path) -> None:
        self._path, self._folders = path, [str(path.parent)]
        self._specs: dict[str, ModuleSpec] = {}
        self._modules: dict[str, ModuleType] = {}
        self._outer_path: list[str] | None = None  # the process's own, while these are in place

    def load(self) -> ModuleType:
        """Run the file."""
        PathFinder.invalidate_caches()
        source = _Source(MAIN, str(self._path))
        spec = spec_from_file_location(MAIN, self._path, loader=source)
        assert spec
        self._specs[MAIN], self._modules[MAIN] = spec, module_from_spec(spec)
        beside = {entry.stem for entry in self._path.parent.iterdir()} - {"__main__"}
        for name in sorted(sys.modules):  # the process's own copies may be out of date
            if name.partition(".")[0] in beside and (found := self._locate(name)):
                self._specs[name] = found
        stale = self._specs.keys() - {MAIN}
        with self.in_place():
            source.exec_module(self._modules[MAIN])
        self._specs = {n: s for n, s in self._specs.items() if n in self._modules or n not in stale}
        self._read_later_imports()
        return self._modules[MAIN]

    def digest(self) -> str:
        """Of the code, wherever it lies and whatever its comments and line ends."""
        texts = sorted((name, _bare(text)) for name, text in self._texts().items())
        return hashlib.sha256(ascii(texts).encode()).hexdigest()

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Inside, imports find these modules. Afterwards the process is as it was."""
        with _imports_lock:
            hidden = {name: sys.modules.pop(name) for name in self._specs if name in sys.modules}
            sys.modules.update(self._modules)
            self._outer_path = list(sys.path)
            sys.path += self._folders  # for a process that the user's code starts
            sys.meta_path.insert(0, self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                self._folders = self._own_folders()
                sys.path[:], self._outer_path = self._outer_path, None
                self._modules = {n: sys.modules.pop(n) for n in self._specs if n in sys.modules}
                sys.modules.update(hidden)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """As an entry of `sys.meta_path`."""
        if name not in self._specs and (spec := self._locate(name)):
            self._specs[name] = spec
        return self._specs.get(name)

    def _own_folders(self) -> list[str]:
        outer = sys.path if self._outer_path is None else self._outer_path
        added = [str(entry) for entry in sys.path if sys.path.count(entry) > outer.count(entry)]
        return list(dict.fromkeys([*added, *self._folders]))

    def _locate(self, name: str) -> ModuleSpec | None:
        """Nothing is run. An installed library wins over a file of the same name."""
        parent, _, last = name.rpartition(".")
        if parent:
            package = self._specs.get(parent)
            folders = list(package.submodule_search_locations or ()) if package else []
        else:
            folders = [folder for folder in self._own_folders() if not _holds_libraries(folder)]
        spec = PathFinder.find_spec(last, folders)
        if spec is None or (not parent and is_library(name)):
            return None
        if spec.origin is None:  # a folder without __init__.py
            inside = [str(Path(folder, last)) for folder in folders]
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = inside
            return spec
        if not isinstance(spec.loader, SourceFileLoader):  # compiled code cannot be loaded afresh
            return None
        return spec_from_file_location(name, spec.origin, loader=_Source(name, spec.origin))

    def _texts(self) -> dict[str, str]:
        return {n: s.loader.text for n, s in self._specs.items() if isinstance(s.loader, _Source)}

    def _read_later_imports(self) -> None:
        """Those inside functions, which have not run yet."""
        done: set[str] = set()
        while unread := self._texts().keys() - done:
            done |= unread
            for module in unread:
                for name in _imported_by(self._texts()[module], self._specs[module].parent):
                    parts = name.split(".")
                    for count in range(len(parts)):
                        self.find_spec(".".join(parts[: count + 1]))


def load_named(path: Path, name: str, noun: str) -> tuple[Any, UserModules]:
    """Run a user's file, for the function or class of that name."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    modules = UserModules(path)
    try:
        with users_code():
            names = vars(modules.load())
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} does not load: {explained(error, path)}") from error
    callables = {key: value for key, value in names.items() if callable(value)}
    if name not in callables:
        raise InputError(f"{path} has no {noun} {name!r}. {suggestion(name, callables)}")
    return callables[name], modules


def _holds_libraries(folder: str) -> bool:
    return Path(folder).name in ("site-packages", "dist-packages")


def is_library(name: str) -> bool:
    folders = [folder for folder in map(str, sys.path) if _holds_libraries(folder)]
    return name in (*sys.stdlib_module_names, "khevo") or bool(PathFinder.find_spec(name, folders))


def _imported_by(text: str, package: str | None) -> Iterator[str]:
    with suppress(SyntaxError, ImportError):  # Python will say so, if that module is ever run
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _bare(text: str) -> list[str]:
    """Its lines, less comments and blank ones."""
    lines: dict[int, str] = dict(enumerate(text.split("\n"), 1))
    with suppress(SyntaxError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            row, column = token.start
            if token.type in (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE) and row in lines:
                lines[row] = lines[row][:column].rstrip()
    return [line for line in lines.values() if line]
