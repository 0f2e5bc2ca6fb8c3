"""Robots in other people's physics. Each has a port, and a trail of where it really was."""

import json
import math
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from jeepney import DBusAddress, Properties, new_method_call
from jeepney.io.blocking import open_dbus_connection

from khevo.sim.faults import Faults
from khevo.sim.firmware import EPuckFirmware
from support import RobotOnPty, started, wait_until

MARGIN_MM = 300  # between the arena and their world's own edge
WALL_MM = 4  # thick
TOUCHING_MM = 1
EPUCK_STEP_CM = 0.0129
BLUETOOTH_MS = 40
PLAYGROUND_PORT = 33333
PLAYGROUND_BUS = "ch.epfl.mobots.AsebaPlayground"
HEADLESS = {"QT_QPA_PLATFORM": "offscreen", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}

# Points on Enki's bodies, in mm, as x + iy.
EPUCK_BODY = 37 * np.exp(1j * np.linspace(0, math.tau, 120))
_NOSE = 80 * np.exp(1j * np.linspace(-1, 1, 60) * math.asin(55 / 80))
_REST = np.linspace([_NOSE[-1], -30 + 55j, -30 - 55j], [-30 + 55j, -30 - 55j, _NOSE[0]], 50)
THYMIO_BODY = np.concatenate([_NOSE, _REST.ravel()])


class Trail:
    """Timed poses, in the arena's mm, and what they show."""

    def __init__(self, arena, body):
        self.arena, self.body, self.rows = arena, body, []
        first, second = (arena.surfaces[:, at] + 1j * arena.surfaces[:, at + 1] for at in (0, 2))
        self._centres, self._spans = (first + second) / 2, second - first

    def walls_cm(self):
        """x, y, length, thickness and angle."""
        return [
            (*in_cm(centre.real, centre.imag), abs(span) / 10, WALL_MM / 10, np.angle(span).item())
            for centre, span in zip(self._centres.tolist(), self._spans.tolist(), strict=True)
        ]

    def start_cm(self):
        x_mm, y_mm, heading_deg = self.arena.start
        return *in_cm(x_mm, y_mm), math.radians(heading_deg)

    def note(self, x_cm, y_cm, angle):
        self.rows.append((time.monotonic(), 10 * x_cm - MARGIN_MM, 10 * y_cm - MARGIN_MM, angle))

    def between(self, began, ended):
        """Times, places and headings, the last two as complex numbers."""
        times, x, y, angle = np.array([row for row in self.rows if began <= row[0] <= ended]).T
        return times, x + 1j * y, np.exp(1j * angle)

    def judge(self, began, ended):
        """The mean forward speed in mm/s, and whether the body kept clear of every wall."""
        times, places, headings = self.between(began, ended)
        forward_mm = (np.diff(places) / headings[:-1]).real.sum()
        points = (places[:, None] + headings[:, None] * self.body).ravel()
        gap_mm = math.inf
        for centre, span in zip(self._centres, self._spans, strict=True):
            local = (points - centre) / (span / abs(span))
            outside = abs(local.real) - abs(span) / 2, abs(local.imag) - WALL_MM / 2
            gap_mm = min(gap_mm, np.hypot(*np.maximum(outside, 0)).min())
        return forward_mm / (times[-1] - times[0]), gap_mm > TOUCHING_MM


def in_cm(x_mm, y_mm):
    return (x_mm + MARGIN_MM) / 10, (y_mm + MARGIN_MM) / 10


class EnkiEPuck:
    """In the place of khevo's simulated robot, behind the firmware."""

    def __init__(self, process, trail):
        self.profile = SimpleNamespace(delay_ms=0, sensor_groups=["proximity"])
        self._process, self._trail, self._speeds, self.time_ms = process, trail, (0, 0), -1
        print(json.dumps([trail.walls_cm(), trail.start_cm()]), file=process.stdin)
        self.advance_to(0)

    def drive(self, speeds, _from_ms):
        self._speeds = [speed * EPUCK_STEP_CM for speed in speeds]

    def advance_to(self, time_ms):
        if time_ms > self.time_ms:
            seconds, self.time_ms = (time_ms - self.time_ms) / 1000, time_ms
            print(json.dumps([*self._speeds, seconds]), file=self._process.stdin, flush=True)
            pose, self._proximity = json.loads(self._process.stdout.readline())
            self._trail.note(*pose)

    def read(self, _group):
        return [round(value) for value in self._proximity]


@contextmanager
def enki_epuck(arena, _folder):
    trail, script = Trail(arena, EPUCK_BODY), Path(__file__).with_name("enki_world.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with started("-I", script, program="/usr/bin/python3", env=HEADLESS, **pipes) as process:
        firmware = EPuckFirmware(EnkiEPuck(process, trail), Faults(round_trip=BLUETOOTH_MS))
        with RobotOnPty(firmware, firmware.baud) as served:
            yield served.port, trail


@contextmanager
def playground(arena, folder):
    trail, scene = Trail(arena, THYMIO_BODY), folder / "arena.playground"
    width, height = in_cm(*(corner + MARGIN_MM for corner in arena.bounds_mm[1]))
    wall = '<wall x="{}" y="{}" l1="{}" l2="{}" angle="{}" h="10" color="pale"/>'
    robot = '<robot type="thymio2" x="{}" y="{}" angle="{}" port="{}"/>'
    scene.write_text(
        '<aseba-playground><color name="pale" r="0.9" g="0.9" b="0.9"/>'
        + f'<world w="{width}" h="{height}" color="pale"/>'
        + "".join(wall.format(*numbers) for numbers in trail.walls_cm())
        + robot.format(*trail.start_cm(), PLAYGROUND_PORT)
        + "</aseba-playground>"
    )
    env, done = os.environ | HEADLESS | {"HOME": str(folder)}, threading.Event()
    with started(scene, program="asebaplayground", env=env, stderr=subprocess.DEVNULL):
        wait_until(lambda: listens(PLAYGROUND_PORT))
        watcher = threading.Thread(target=_follow_on_the_bus, args=(trail, done))
        watcher.start()
        try:
            wait_until(lambda: trail.rows)
            yield f"socket://127.0.0.1:{PLAYGROUND_PORT}", trail
        finally:
            done.set()
            watcher.join()


def listens(port):
    """It waits for the far end to hang up: the playground can crash if the next call is sooner."""
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)) as call:
        call.shutdown(socket.SHUT_WR)
        while call.recv(4096):
            pass
        return True


def _follow_on_the_bus(trail, done):
    world = DBusAddress("/world", PLAYGROUND_BUS, "ch.epfl.mobots.EnkiWorld")
    with open_dbus_connection() as bus:

        def call(*method):
            return bus.send_and_get_reply(new_method_call(world, *method)).body[0]

        def pose(body):
            values = bus.send_and_get_reply(body.get_all()).body[0]
            return [values[name][1] for name in ("x", "y", "angle")]

        names = wait_until(lambda: isinstance(found := call("AllPhysicalObjects"), list) and found)
        paths = (call("PhysicalObject", "s", (name,)) for name in names)
        kind = "ch.epfl.mobots.EnkiPhysicalObject"
        bodies = [Properties(DBusAddress(path, PLAYGROUND_BUS, kind)) for path in paths]
        robot = min(bodies, key=lambda body: math.dist(pose(body), trail.start_cm()))
        while not done.wait(0.025):  # its physics steps every 30 ms
            trail.note(*pose(robot))
