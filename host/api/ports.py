"""Ports' names. The command's parser uses this, so it imports nothing heavy."""

import os

from ..base.errors import InputError


def port_name(text: str) -> str:
    """A path that still works from another folder. A symlink stays, as its target may change."""
    if not text.strip():
        raise InputError("the port's name is empty; `khevo probe` lists likely ports")
    return os.path.abspath(text) if os.name == "posix" and "://" not in text else text  # noqa: PTH100
