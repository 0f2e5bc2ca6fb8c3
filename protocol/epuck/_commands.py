"""The e-puck's commands and firmwares. These tables serve both ends of the wire.

The facts are from GCtronic's Asercom.c and BTcom.c (e-puck 1) and Asercom2.c (e-puck2).
"""

from dataclasses import dataclass

FULL_SCALE = 4095


@dataclass(frozen=True)
class Command:
    """Binary layouts are `struct` formats. All integers are little-endian."""

    letter: str
    name: str
    arguments: str = ""
    results: str = ""
    in_text: bool = True
    in_binary: bool = True


COMMANDS = {
    command.letter: command
    for command in (
        Command("D", "set_speeds", "2h"),
        Command("E", "read_speeds", "", "2h"),
        Command("L", "set_led", "2B"),
        Command("M", "read_floor", "", "3h"),  # and more on some models: see Model
        Command("N", "read_proximity", "", "8h"),
        Command("O", "read_ambient", "", "8h"),
        Command("P", "set_counters", "2h"),
        Command("Q", "read_counters", "", "2h"),
        Command("b", "read_battery", "", "H"),
        Command("B", "set_body_led", in_binary=False),
        Command("F", "set_front_led", in_binary=False),
        Command("K", "zero_proximity", in_binary=False),
        Command("R", "reset", in_binary=False),
        Command("S", "stop", in_binary=False),
        Command("V", "read_version", in_binary=False),
        # The e-puck2's two commands for everything. Padding stands for parts that khevo lacks.
        Command("\x08", "read_everything", "", "37x8h8h10x2hH5x3h7x", in_text=False),
        Command("\x09", "set_speeds", "x2h14x", in_text=False),
        # Accelerometer, gyroscope and microphones. Other programs ask, and count the bytes.
        Command("a", "read_nothing", "", "6x", in_text=False),
        Command("A", "read_nothing", "", "12x", in_text=False),
        Command("g", "read_nothing", "", "6x", in_text=False),
        Command("u", "read_nothing", "", "6x", in_text=False),
    )
}


@dataclass(frozen=True)
class Model:
    """A firmware, and how it differs from the others."""

    name: str
    version: str  # the first line of the answer to V
    speed_limit: int  # in steps a second
    floor_in_text: int  # values in the answer to M
    floor_in_binary: int
    counter_bits: int  # in text; binary gives the low 16
    lacks: str  # letters of commands
    tells_hardware: bool = True  # in a second line after V


MODELS = {
    "1": Model("e-puck 1", "Version 1.2.2 August 2008 GCtronic", 1000, 5, 5, 16, "\x08\x09"),
    "2": Model("e-puck2", "Version 2.0 January 2018 GCtronic", 1100, 5, 4, 32, "R"),
    "btcom": Model(
        "e-puck 1 with BTcom", "Version 2.0.0 January 2008", 1000, 3, 3, 16, "bg\x08\x09", False
    ),
}


def model_of(version: str) -> Model | None:
    return next((model for model in MODELS.values() if model.version == version), None)
