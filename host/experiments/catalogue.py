"""Find a built-in file by name, or a user's by path."""

import os
from pathlib import Path

from ..base.errors import InputError
from ..base.text import suggestion
from ..base.validation import spelled


class Catalogue:
    def __init__(self, noun: str, folder: Path) -> None:
        self.noun, self.folder = noun, folder

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.toml"))

    def find(self, reference: object, relative_to: Path, origin: str = "") -> Path:
        """A built-in name wins over a file of that name; write ./name for the file."""
        prefix = f"{origin}: " if origin else ""
        if not isinstance(reference, str) or not reference.isprintable():
            raise InputError(f"{prefix}expected the name or path of the {self.noun}")
        if spelled(reference) in self.names():
            return self.folder / f"{spelled(reference)}.toml"
        path = user_path(reference, relative_to)
        if path.suffix or len(Path(reference).parts) > 1 or os.path.exists(path):  # noqa: PTH110
            return path
        files = [file.name for file in relative_to.glob("*.toml") if file.stem == reference]
        hint = suggestion(reference, files or self.names())
        raise InputError(f"{prefix}there is no {self.noun} called {reference!r}. {hint}")


def user_path(text: str, relative_to: Path) -> Path:
    return relative_to / os.path.expanduser(text)  # noqa: PTH111 (Path's raises on "~name")


_HERE = Path(__file__).parent
EXPERIMENTS = Catalogue("experiment", _HERE / "builtin")
ARENAS = Catalogue("arena", _HERE / "arenas")
PROFILES = Catalogue("robot profile", _HERE / "profiles")
