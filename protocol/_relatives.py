"""Robots that speak almost the same protocol, and would misread its speeds."""

import re
from collections.abc import Iterable

SENSOR_COUNTS = {11: "Khepera III", 12: "Khepera III", 16: "Koala"}  # the III may add a time


def name_relative(lines: Iterable[bytes]) -> str | None:
    """The robot that gave these answers to `B`, `N` and an unknown word, if it is no Khepera."""
    for line in lines:
        text = line.decode("latin-1")
        if text == "z,Command not found" or (text.startswith("b,") and "e-puck" in text.lower()):
            return "e-puck"
        if re.fullmatch(r"[bn](,[dl]-?\d+)+", text):
            return "Khepera III"
        if re.fullmatch(r"n(,-?\d{1,10})+", text):
            values = [int(value) for value in text.split(",")[1:]]
            if len(values) in SENSOR_COUNTS:
                return SENSOR_COUNTS[len(values)]
            if len(values) == 8 and max(values) > 1023:
                return "e-puck"
    return None
