"""The simulated robot in its arena, while it serves a port."""

from collections import deque

import numpy as np
from rich.text import Text

from ...sim import Pose
from ...sim.cable import Cable
from ..tasks.driving.scenes import arena_scene
from ..tasks.measures import total_in_words
from .arena_view import arena_picture
from .robot_view import sensor_rows
from .screen import Box, Line, Screen, plain

TRAIL_TICKS = 150


class SimulatedRobotView:
    def __init__(self, cable: Cable, screen: Screen, port: str) -> None:
        self._cable, self._screen, self._port = cable, screen, port
        self._robot = cable.firmware.robot
        self._scene = arena_scene(self._robot.arena, self._robot.profile)
        self._trail: deque[Pose] = deque(maxlen=TRAIL_TICKS)
        self.observe()

    def observe(self) -> None:
        """Call this on the robot's own thread. Drawing uses only what it copies."""
        self._trail.append(self._robot.pose)
        self._seen = (
            np.array(self._trail),
            self._robot.read("proximity"),
            self._robot.read("speed"),
            self._robot.contacts,
            list(self._cable.faults_acted.items()),
        )

    def __call__(self, width: int, height: int) -> list[Line]:
        cable, screen = self._cable, self._screen
        poses, proximity, speed, contacts, faults = self._seen
        scene, ascii_only = self._scene.with_poses(poses), screen.console.options.ascii_only

        def details(inner_width: int, _height: int) -> list[Text]:
            profile = self._robot.profile
            leds = " ".join("on" if led else "off" for led in cable.firmware.leds)
            return [
                *sensor_rows(
                    proximity, profile.layout_deg, profile.full_scale, inner_width, ascii_only
                ),
                Text(),
                Text("wheels {:+4d} {:+4d}".format(*speed)),
                Text(total_in_words("contacts", contacts)),
                Text(f"LEDs {leds}"),
                Text(f"{cable.baud} baud" if cable.baud else "no pacing"),
                Text(f"requests {cable.requests:,}"),
                Text("a host tried another rate" if cable.misheard else "", "red"),
                *(Text(f"{fault} {count:,}", "red") for fault, count in faults),
            ]

        boxes = [
            Box(
                "Arena",
                lambda w, h: arena_picture(scene, w, h, ascii_only, len(poses) - 1),
                poses.tobytes(),
                1.7,
            ),
            Box("Robot", details, self._robot.time_ms),
        ]
        return [
            *screen.text(
                plain(f"A simulated {cable.firmware.name} is on {self._port}", "bold"), width
            ),
            *screen.row(boxes, width, max(height - 2, 3)),
            *screen.text(
                plain(f"Ctrl-C stop   Try: khevo evolve --port {self._port}", "dim"), width
            ),
        ]
