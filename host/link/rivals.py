"""Name other programs that have a port open. A reader that takes no lock steals replies."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


def rival(port: str, our_processes: Collection[int | None] = ()) -> str | None:
    """Such as "minicom, process 812". Only Linux shows this, and only of the user's own."""
    device = os.path.realpath(port)
    if not device.startswith("/dev/"):
        return None
    for process in Path("/proc").glob("[0-9]*"):
        if int(process.name) in (os.getpid(), *our_processes):
            continue
        with suppress(OSError):  # it has ended, or is another user's
            files = _open_files(process)
            serves_it = device.startswith("/dev/pts/") and files & {"/dev/ptmx", "/dev/pts/ptmx"}
            if device in files and not serves_it:
                return f"{(process / 'comm').read_text().strip()}, process {process.name}"
    return None


def _open_files(process: Path) -> set[str]:
    files = set()
    for descriptor in (process / "fd").iterdir():
        with suppress(FileNotFoundError):  # closed meanwhile
            files.add(str(descriptor.readlink()))
    return files
