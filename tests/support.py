"""What tests share: the command, experiments, and simulated robots to talk to."""

import asyncio
import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import threading
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from khevo.host.api.opening import experiment_with
from khevo.host.link import Khepera
from khevo.host.tether.simulated import make_firmware
from khevo.sim.cable import Cable
from khevo.sim.pty_server import PtyServer
from khevo.sim.virtual_time import SocketPairPort

ROOT = Path(__file__).parents[1]
KHEVO = str(Path(sys.executable).parent / "khevo")
AVOIDER = [0.9, 0.4, 0.6, 1.0, -1.5, -1.2, -0.5, 0, 0]  # a genome that laps the corridor
CONTROLLERS = {
    "braitenberg": {"controller.name": "braitenberg"},
    "unconstrained": {"controller.symmetric": False},
    "three-layer": {"controller.name": "three-layer", "controller.hidden": 3},
    "fully-connected": {"controller.name": "fully-connected", "controller.hidden": 3},
    "leaky": {"controller.name": "leaky", "controller.hidden": 4},
    "growing": {"controller.name": "growing", "algorithm.name": "growing-es"},
}


def experiment(changes=None, name="salomon-constrained", seed=1):
    return experiment_with(name, changes, seed)


def settings(**changes):
    """`task__steps=3` as the words of --set task.steps=3."""
    pairs = ((key.replace("__", "."), json.dumps(value)) for key, value in changes.items())
    return [word for key, value in pairs for word in ("--set", f"{key}={value}")]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def run_khevo(*words, status=0, env=None, **options):
    done = subprocess.run(
        [KHEVO, *map(str, words)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        **options,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def started(*words, program=KHEVO, **options):
    options = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.DEVNULL,
        "process_group": 0,
    } | options
    with subprocess.Popen([program, *map(str, words)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def peek(kind, path, look):
    """What `look` says of a file that another process may not have made yet."""
    from khevo import InputError

    with suppress(InputError), kind(path) as file:
        return look(file)


@asynccontextmanager
async def cabled(firmware, baud=0, seed=0):
    """A host's connection to this firmware, on the running loop, and the cable between."""
    cable = Cable(firmware, baud, seed)
    async with Khepera("socket://test", opener=SocketPairPort(cable), guarded=False) as robot:
        yield robot, cable


class RobotOnPty:
    """The simulated robot in a thread, so that a test can look at what it was told."""

    def __init__(self, firmware=None, baud=38400, follow_baud=True):
        self.firmware = firmware or make_firmware(experiment())
        self._options, self._ready = (baud, follow_baud), threading.Event()

    @property
    def driving(self):
        return self.firmware.commanded != (0, 0)

    async def _serve(self):
        self._loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        self.cable = Cable(self.firmware, self._options[0])
        server = PtyServer(self.cable, self._options[1], lambda name: setattr(self, "port", name))
        self._ready.set()
        await self._done.wait()
        server.close()

    def __enter__(self):
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()])
        self._thread.start()
        self._ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join()


class Terminal:
    """khevo in a real terminal, with an emulator's view of the screen."""

    def __init__(self, *words, size=(80, 24), env=None):
        import pyte

        self._master, self._slave = pty.openpty()
        self.screen, self.raw, self._shown = pyte.Screen(*size), b"", 0
        self._stream = pyte.ByteStream(self.screen)
        self.resize(*size)
        self._modes = termios.tcgetattr(self._slave)
        ignored = ("COLUMNS", "LINES", "NO_COLOR")
        usual = {key: value for key, value in os.environ.items() if key not in ignored}
        self.process = subprocess.Popen(
            [KHEVO, *map(str, words)],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self._slave),
            env=usual | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | (env or {}),
            start_new_session=True,
        )

    def resize(self, columns, rows):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.screen.resize(rows, columns)

    def drain(self):
        while select.select([self._master], [], [], 0)[0]:
            self.raw += os.read(self._master, 65536)

    @property
    def text(self):
        self.drain()
        self._stream.feed(self.raw[self._shown :])
        self._shown = len(self.raw)
        return "\n".join(self.screen.display)

    def expect(self, *texts):
        try:
            wait_until(lambda: all(text in self.text for text in texts))
        except AssertionError:
            raise AssertionError(f"no {texts} in:\n{self.text}") from None

    def press(self, keys):
        os.write(self._master, keys.encode())

    def finish(self):
        """The exit status, once the terminal is seen to be as it was."""
        wait_until(lambda: self.text and self.process.poll() is not None)
        assert "Traceback" not in self.text
        assert termios.tcgetattr(self._slave) == self._modes
        assert self.raw.count(b"\x1b[?1049h") == self.raw.count(b"\x1b[?1049l")
        assert not self.screen.cursor.hidden
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)
        os.close(self._slave)
