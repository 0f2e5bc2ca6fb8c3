"""What can go wrong between the host and a robot."""

from ..base.errors import InputError, KhevoError


class LinkError(KhevoError):
    """The robot did not answer as the protocol says."""


class BadReply(LinkError):
    """One exchange failed: its reply was missing, garbled or a refusal."""


class Refused(BadReply):
    """The robot answered that it could not do this."""


class Rebooted(LinkError):
    """The robot restarted, which stops its motors and zeroes its counters."""


class LinkLost(LinkError):
    """The port has gone, or the robot has stopped answering."""


class PortError(InputError):
    """The port cannot be opened."""


class WrongRobot(InputError):
    """Something answered, but it is not a robot that was asked for."""
