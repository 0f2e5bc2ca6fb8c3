"""The Khepera I and II's commands. This one table serves both ends of the wire."""

from dataclasses import dataclass
from enum import Enum

BAUD_RATES = (38400, 9600, 19200, 57600, 115200)  # the likeliest first
BITS_PER_BYTE = 11  # start, eight data, two stop


class Form(Enum):
    INTEGER = "integer"
    VERSION = "version"  # with a decimal point, and kept as text
    TEXT = "text"  # the rest of the line


@dataclass(frozen=True)
class Field:
    name: str
    low: int = 0
    high: int = 0
    form: Form = Form.INTEGER

    @property
    def widest(self) -> int:
        """In characters, with its comma."""
        return 1 + (
            max(len(str(self.low)), len(str(self.high))) if self.form is Form.INTEGER else 8
        )


@dataclass(frozen=True)
class Command:
    letter: str
    name: str
    arguments: tuple[Field, ...] = ()
    results: tuple[Field, ...] = ()

    @property
    def longest_request(self) -> int:
        return 2 + sum(field.widest for field in self.arguments)

    @property
    def longest_reply(self) -> int:
        return 3 + sum(field.widest for field in self.results)


def _each_wheel(*fields: Field) -> tuple[Field, ...]:
    sides = ("left", "right")
    return tuple(Field(f"{side} {f.name}", f.low, f.high) for side in sides for f in fields)


_COUNTERS = _each_wheel(Field("counter", -(2**31), 2**31 - 1))
_GAINS = tuple(Field(name, 0, 2**31 - 1) for name in ("Kp", "Ki", "Kd"))
_READINGS = tuple(Field(f"sensor {number}", 0, 1023) for number in range(8))
_VERSIONS = tuple(Field(name, form=Form.VERSION) for name in ("BIOS", "protocol"))
_STATUS = _each_wheel(
    Field("on target", 0, 1), Field("mode", 0, 255), Field("error", -(2**31), 2**31)
)
_TRAPEZOID = _each_wheel(Field("top speed", 1, 127), Field("acceleration", 1, 2**15))
_TURRET = Field("turret", 0, 255), Field("text", form=Form.TEXT)
_ADDRESS, _BYTE = Field("address", 0, 63), Field("byte", 0, 255)

COMMANDS = {
    command.letter: command
    for command in (
        Command("A", "set_speed_gains", _GAINS),
        Command("B", "read_versions", (), _VERSIONS),
        Command("C", "move_to", _each_wheel(Field("position", -(2**23 - 2), 2**23 - 2))),
        Command("D", "set_speeds", _each_wheel(Field("speed", -127, 127))),
        # A wheel may overshoot the highest command, but hardly by half.
        Command("E", "read_speeds", (), _each_wheel(Field("speed", -192, 192))),
        Command("F", "set_position_gains", _GAINS),
        Command("G", "set_counters", _COUNTERS),
        Command("H", "read_counters", (), _COUNTERS),
        Command("I", "read_analog", (Field("channel", 0, 5),), (Field("value", 0, 1023),)),
        Command("J", "set_trapezoid", _TRAPEZOID),
        Command("K", "read_status", (), _STATUS),
        Command("L", "set_led", (Field("LED", 0, 1), Field("action", 0, 2))),
        Command("N", "read_proximity", (), _READINGS),
        Command("O", "read_ambient", (), _READINGS),
        Command("P", "set_pwm", _each_wheel(Field("PWM", -255, 255))),
        Command("R", "read_bus", (_ADDRESS,), (_BYTE,)),
        Command("T", "ask_turret", _TURRET, _TURRET),
        Command("W", "write_bus", (_BYTE, _ADDRESS)),
    )
}
