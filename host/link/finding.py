"""Open a port and find the robot on it."""

from dataclasses import dataclass

from ...protocol import BAUD_RATES, RELATIVES_BAUD, USB_NAMES
from . import ports
from .errors import LinkLost, WrongRobot
from .greeting import EPUCK, KHEPERA, THYMIO, Identity, greet
from .rivals import rival
from .wire import Tap, Wire

DRIVEN = KHEPERA, EPUCK, THYMIO
CHECKS = {
    KHEPERA: "a Khepera's mode switch and baud rate, and that its cable is a straight one",
    EPUCK: "that an e-puck's selector is at 3 for Bluetooth, or at 8 for an e-puck2's USB",
    THYMIO: "that a wireless Thymio is paired with its dongle",
}


@dataclass(frozen=True)
class Port:
    """A port's name, and how to open it."""

    name: str
    tap: Tap | None = None
    opener: ports.Opener = ports.open_port

    @property
    def is_socket(self) -> bool:
        return self.name.startswith(ports.SOCKET_SCHEME)

    async def find(
        self, baud: int | None, wanted: tuple[str, ...] = DRIVEN, stop_bytes: bytes = b""
    ) -> tuple[Wire, Identity]:
        """Raises WrongRobot for any but the robots `wanted`, and PortError or LinkLost.

        `stop_bytes` are sent if nothing answers: a robot may hear us though we cannot hear it.
        """
        if by_usb := USB_NAMES.get(ports.usb_id(self.name)):
            self._require(by_usb, wanted)
            wanted = (by_usb,)
        if baud or self.is_socket:  # a bridge's rate is its own affair; expect the slowest
            rates = [baud or min(BAUD_RATES)]
        else:
            rates = list(BAUD_RATES) if KHEPERA in wanted else [RELATIVES_BAUD]
        wire = Wire(rates[0], self.tap)
        try:
            await self.opener(self.name, rates[0], wire)
            try:
                identity = await greet(wire, rates)
            except LinkLost:
                raise self.lost(
                    f"{self.name} closed as soon as it was opened",
                    "It was unplugged, or another program is using it.",
                ) from None
            if identity is None:
                if stop_bytes:
                    wire.send(stop_bytes)
                    await wire.wait_for_quiet()
                raise self._silent(wanted, rates)
            self._require(identity.name, wanted)
        except BaseException:
            await wire.close()
            raise
        return wire, identity

    def lost(self, trouble: object, advice: str = "", guardian_id: int | None = None) -> LinkLost:
        if other := rival(self.name, [guardian_id]):
            advice = f"Another program ({other}) has the port open; close that one first."
        return LinkLost(f"{trouble}. {advice}" if advice else str(trouble))

    def _silent(self, wanted: tuple[str, ...], rates: list[int]) -> LinkLost:
        who = wanted[0] if len(wanted) == 1 else "robot"
        tried = ", ".join(map(str, sorted(rates)))
        at = f" at {tried} baud" if KHEPERA in wanted and not self.is_socket else ""
        checks = "; ".join(CHECKS[name] for name in wanted)
        return self.lost(
            f"no {who} answers on {self.name}{at}",
            f"Check the power; {checks}; and whether another program is reading the port.",
        )

    def _require(self, name: str, wanted: tuple[str, ...]) -> None:
        if name not in DRIVEN:
            raise WrongRobot(
                f"the robot on {self.name} is {with_article(name)}, which reads speeds "
                "differently. khevo drives the Khepera I and II, the e-puck and the Thymio II, "
                "and has not moved it."
            )
        if name not in wanted:
            raise WrongRobot(
                f"the robot on {self.name} is {with_article(name)}, not {with_article(wanted[0])}, "
                "and has not been moved."
            )


def with_article(name: str) -> str:
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
