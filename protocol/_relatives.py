"""Other robots that may be on the port. They would misread a Khepera's requests."""

import re
from collections.abc import Iterable

RELATIVES_BAUD = 115200  # of the e-puck, the Thymio, the Khepera III and IV, and the Koala 2.5
# A Thymio speaks in binary frames, and text jams it. From Mobsya's aseba_device.h.
USB_NAMES = {(0x0617, 0x000A): "Thymio II", (0x0617, 0x000C): "Thymio II"}

# A whole line of the answers to `?`, `N` or `B`, and who gives it. The first match counts.
SIGNS = (
    (r"z,Command not found", "e-puck"),
    (r"#", "Koala 2.5"),
    (r"b,[A-Za-z],\d+", "Khepera IV"),
    (r"[bn](,[dl]-?\d+)+", "Khepera III"),
    (r"n(,-?\d+){11}", "Khepera III"),
    (r"n(,-?\d+){16}", "Koala"),
)
# The IV has twelve sensors; the III has eleven, and adds a time. Only `B` tells them apart.
LATER_KHEPERA = r"\$|n(,-?\d+){12}"


def name_relative(lines: Iterable[bytes]) -> str | None:
    """The robot that gave these answers to `?`, `N` and `B`, if they show it to be another."""
    texts = [line.decode("latin-1") for line in lines]

    def heard(pattern: str) -> bool:
        return any(re.fullmatch(pattern, text) for text in texts)

    for pattern, name in SIGNS:
        if heard(pattern):
            return name
    return "Khepera III" if heard(LATER_KHEPERA) and heard(r"b,[\d.]+,[\d.]+") else None


def is_answer(line: bytes) -> bool:
    """Whether a robot of the family says this to `?` or `N`. At a wrong baud rate, noise comes."""
    return bool(re.fullmatch(rb"[$#]|Command not found|[zn],[ -~]+", line))
