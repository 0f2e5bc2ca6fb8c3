"""Who is writing a file, and what they are doing."""

import os
import platform
import time
from typing import Literal

import msgspec
from msgspec.structs import replace

from ..base.text import duration

SILENCE_SECONDS = 15.0  # a writer beats twice a second

Phase = Literal["running", "paused", "waiting", "stopped", "finished", "failed", "dead"]


class Telemetry(msgspec.Struct, kw_only=True):
    """The robot and its link, as last seen."""

    activity: str = ""
    proximity: tuple[int, ...] = ()
    speed: tuple[int, ...] = (0, 0)
    command: tuple[int, ...] = (0, 0)
    step: int = 0
    fitness: float = 0.0
    expected_seconds: float = 0.0  # from the last whole generation to the end
    unsaved_seconds: float = 0.0  # robot time since the last whole generation
    cable_turns: float = 0.0
    baud: int | None = None
    period_ms: float = 0.0
    lateness_ms: float = 0.0  # 99th percentile
    busy_ms: float = 0.0
    overruns: int = 0
    bad_replies: int = 0
    spoiled_trials: int = 0


class Status(msgspec.Struct, frozen=True, kw_only=True):
    phase: Phase = "running"
    message: str = ""
    host: str = msgspec.field(default_factory=platform.node)
    process: int = msgspec.field(default_factory=os.getpid)
    began: float = msgspec.field(default_factory=time.time)  # with the two above, names the writer
    heartbeat: float = msgspec.field(default_factory=time.time)
    share_at_start: float = 0.0
    telemetry: Telemetry | None = None

    @property
    def active(self) -> bool:
        return self.phase in ("running", "paused", "waiting")

    def same_writer(self, other: "Status") -> bool:
        return (self.host, self.process, self.began) == (other.host, other.process, other.began)

    def as_seen_now(self) -> "Status":
        """Dead, if it claims to be at work but its process is gone or silent."""
        if not self.active:
            return self
        if self.host == platform.node() and not _process_exists(self.process):
            return replace(self, phase="dead", message="its process is gone")
        if (silence := time.time() - self.heartbeat) > SILENCE_SECONDS:
            causes = "it may be suspended, or waiting to write"
            message = f"no sign of life for {duration(silence)}; {causes}"
            return replace(self, phase="dead", message=message)
        return self

    def seconds_left(self, share: float) -> float | None:
        gained = share - self.share_at_start
        if self.phase != "running" or gained <= 0:
            return None
        return (self.heartbeat - self.began) * max(1 - share, 0) / gained


def _process_exists(process: int) -> bool:
    if os.name != "posix":
        return True  # the heartbeat decides
    try:
        os.kill(process, 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return True
