"""Every way that a port can fail, and robots that are not the one expected."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import termios
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial
from serial.tools import list_ports

from khevo import InputError, Khepera, KhevoError
from khevo.host.link import ControlLoop, LinkError, LinkLost, PortError, Spoiled
from khevo.host.tether import Attendant, Rig
from khevo.host.tether.simulated import make_firmware
from khevo.sim.cable import Cable
from khevo.sim.faults import Faults
from khevo.sim.virtual_time import SocketPairPort, run_in_virtual_time
from support import RobotOnPty, cabled, experiment, started, wait_until

NOT_FOUND = b"Command not found"


def readings(count):
    return b"n" + b",100" * count


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("an e-puck,", {b"?": b"z,Command not found", b"N": readings(8), b"B": b"b"}),
        ("a Khepera IV,", {b"?": b"$", b"N": readings(12), b"B": b"b,B,3"}),
        ("a Khepera III,", {b"?": b"$", b"N": readings(12), b"B": b"b,2,7"}),
        ("a Khepera III,", {b"?": NOT_FOUND, b"N": readings(11), b"B": b"b,1.0,1.0"}),
        ("a Khepera III,", {b"N": readings(12), b"B": b"b,2,7"}),
        ("a Koala 2.5,", {b"?": b"#", b"N": readings(30), b"B": b"b,A,1"}),
        ("a Koala,", {b"?": NOT_FOUND, b"N": readings(16), b"B": b"b,1.0,1.0"}),
    ],
)
@pytest.mark.parametrize("lost_answers", [0, 1, 2])
def test_another_robot_is_named_and_left_as_it_was(name, answers, lost_answers):
    firmware, heard = make_firmware(experiment()), []

    def answer(line, _time_ms):
        heard.append(line)
        return (
            answers.get(line if line.isalpha() else b"?", b"") + b"\r\n"
            if len(heard) > lost_answers
            else b""
        )

    async def connect():
        await Khepera("port", opener=SocketPairPort(Cable(firmware)), guarded=False).__aenter__()

    firmware.answer = answer
    with pytest.raises(InputError, match=name):
        run_in_virtual_time(connect())
    commands = {line for line in heard if line[:1].isalpha()}
    assert commands <= ({b"N"} if "puck" in name else {b"N", b"B"})


async def test_an_e_puck_hears_nothing_at_a_wrong_baud_rate():
    firmware = make_firmware(experiment())
    firmware.answer = lambda *_: b"z,Command not found\r\n"
    with RobotOnPty(firmware, baud=115200, follow_baud=False) as served:
        sent, received = [], []
        served.cable.receive = lambda data, hear=served.cable.receive: (
            received.append(data),
            hear(data),
        )
        with pytest.raises(InputError, match="e-puck"):
            await Khepera(served.port, tap=lambda *line: sent.append(line)).__aenter__()
    assert b"".join(data for way, data in sent if way == ">") == b"".join(received)


async def test_a_thymio_is_known_by_its_usb_id_and_sent_nothing(robot, monkeypatch):
    listed = SimpleNamespace(device=robot.port, vid=0x0617, pid=0x000A)
    monkeypatch.setattr(list_ports, "comports", lambda: [listed])
    Path("by-id").symlink_to(robot.port)
    with pytest.raises(InputError, match="Thymio"):
        await Khepera("by-id").__aenter__()
    assert robot.cable.requests == 0


@pytest.mark.parametrize("ending", ["reconnect", "leave"])
def test_a_bridge_that_goes_silent_is_dialled_again(ending):
    firmware = make_firmware(experiment())

    async def talk():
        async with cabled(firmware, 38400) as (robot, _):
            await robot.set_speeds(9, 9)
            robot._wire.transport.write = lambda _: None
            if ending == "reconnect":
                await asyncio.wait_for(Rig(robot, experiment(), Attendant(print)).prepare(), 60)
                assert firmware.commanded == (0, 0)

    run_in_virtual_time(talk())
    assert firmware.commanded == (0, 0)


def test_another_robot_on_the_lost_port_is_waited_out():
    firmware = make_firmware(experiment())

    async def talk():
        async with cabled(firmware, 38400) as (robot, _):
            robot._wire.transport.abort()
            firmware.answer = lambda *_: b"z,Command not found\r\n"
            with pytest.raises(LinkLost, match="e-puck"):
                await robot.reconnect()
            del firmware.answer
            await robot.reconnect()

    run_in_virtual_time(talk())


@pytest.mark.parametrize("call", ["tcgetattr", "tcsetattr", "tcflush"])
async def test_an_adapter_may_vanish_at_any_call_while_it_is_opened(robot, monkeypatch, call):
    usual, calls_left, failures = getattr(termios, call), 0, 0

    def vanishing(descriptor, *more):
        nonlocal calls_left
        if sys._getframe(1).f_globals["__name__"] == "serial.serialposix":  # not the robot's end
            calls_left -= 1
            if calls_left < 0:
                raise termios.error(5, "Input/output error")
        return usual(descriptor, *more)

    monkeypatch.setattr(termios, call, vanishing)
    while True:
        calls_left = failures
        try:
            async with Khepera(robot.port, guarded=False):
                break
        except (LinkError, PortError):
            failures += 1
    assert failures


async def test_an_unplugged_adapter_is_let_go_of_at_once():
    with RobotOnPty() as served:
        robot = await Khepera(served.port).__aenter__()
        guardian = robot.guardian._process
    await asyncio.to_thread(guardian.wait, 20)
    await robot.__aexit__()


FORKING = """
import asyncio, ctypes, os, sys, time, khevo
async def main():
    async with khevo.Khepera(sys.argv[1]) as robot:
        if not {fork}:
            os.read(0, 1)
            os._exit(0)
        await robot.set_speeds(9, 9)
        {then}
    async with khevo.Khepera(sys.argv[1]):
        print("opened again", flush=True)
asyncio.run(main())
"""


@pytest.mark.parametrize("fork", ["os.fork()", "ctypes.PyDLL(None).fork()"])
def test_a_forked_child_does_not_keep_the_robot_driving(robot, fork):
    words = "-c", FORKING.format(fork=fork, then="await asyncio.sleep(100)"), robot.port
    with started(*words, program=sys.executable, stdin=subprocess.PIPE) as host:
        wait_until(lambda: robot.driving)
        host.kill()
        wait_until(lambda: not robot.driving, 20)


def test_a_forked_child_does_not_keep_the_port(robot):
    words = "-c", FORKING.format(fork="os.fork()", then="pass"), robot.port
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(*words, program=sys.executable, **pipes) as host:
        assert host.wait(30) == 0 and host.stdout.readline() == b"opened again\n"


async def test_a_killed_guardian_is_replaced_before_the_robot_moves(robot):
    async with Khepera(robot.port) as host:
        os.kill(host.guardian._process.pid, signal.SIGKILL)
        host.guardian._process.wait()
        await host.set_speeds(9, 9)
        host.guardian.beat()
        wait_until(lambda: not robot.driving, 20)


READER = (
    "import os, sys; f = os.open(sys.argv[1], os.O_NOCTTY); print(flush=True); sys.stdin.read()"
)


async def test_another_program_on_the_port_is_named(robot):
    robot.firmware.faults = Faults(drop=1)  # as if it got to every reply first
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started("-c", READER, robot.port, program=sys.executable, **pipes) as reader:
        reader.stdout.readline()
        with pytest.raises(LinkLost, match=f"Another program .*process {reader.pid}") as caught:
            await Khepera(robot.port, 38400).__aenter__()
    assert "power" not in str(caught.value)


async def test_the_number_in_a_windows_error_finds_its_cure(monkeypatch):
    def refuse(*_, **__):
        raise serial.SerialException(
            "could not open port 'COM9': FileNotFoundError(2, 'File not found.', None, 2)"
        )

    monkeypatch.setattr(serial, "Serial", refuse)
    with pytest.raises(PortError, match="no such port"):
        await Khepera("COM9").__aenter__()


async def test_a_bridge_that_is_absent_or_busy_is_told_apart():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(PortError, match="nothing is listening"):
            await Khepera(f"socket://127.0.0.1:{unused.getsockname()[1]}").__aenter__()
    async with await asyncio.start_server(lambda _, out: out.close(), "127.0.0.1", 0) as busy:
        with pytest.raises(LinkLost, match="another program"):
            await Khepera(f"socket://127.0.0.1:{busy.sockets[0].getsockname()[1]}").__aenter__()


@pytest.mark.parametrize("told_baud", [True, False])
@pytest.mark.parametrize(("baud", "ambient"), [(9600, False), (9600, True), (38400, True)])
def test_the_link_is_judged_by_its_longest_step(baud, ambient, told_baud):
    longest = "E\ne,-127,-127\r\nD,-127,-127\nd\r\n" + (1 + ambient) * f"N\nn{',1023' * 8}\r\n"

    async def measure():
        async with cabled(make_firmware(experiment()), baud) as (robot, _):
            robot.baud = baud if told_baud else None
            return await ControlLoop(robot, ["ambient"] * ambient).measure_step_seconds()

    assert run_in_virtual_time(measure()) == pytest.approx(len(longest) * 11 / baud, rel=0.01)


def test_lamp_is_refused_at_9600_baud():
    lamp = experiment(name="lamp")

    async def check():
        async with cabled(make_firmware(lamp), 9600) as (robot, _):
            await Rig(robot, lamp, Attendant(print)).require_fast_link()

    with pytest.raises(KhevoError, match="baud rate"):
        run_in_virtual_time(check())


def drive(steps, during_step):
    async def run():
        async with cabled(make_firmware(experiment())) as (robot, _):
            loop, read = ControlLoop(robot), robot.read

            async def slow_read(groups):
                await asyncio.sleep(during_step(loop.steps) or 0)
                return await read(groups)

            robot.read = slow_read
            await loop.run(lambda _: ((5, 5), loop.steps < steps - 1))

    run_in_virtual_time(run())


@pytest.mark.parametrize(
    ("steps", "seconds"),
    [(10, lambda _: 0.104), (240, lambda _: 0.101), (240, lambda n: 0.09 if n % 20 else 0.16)],
)
def test_a_trial_that_ran_slow_is_spoiled(steps, seconds):
    drive(steps, lambda _: 0.095)
    with pytest.raises(Spoiled, match="steps"):
        drive(steps, seconds)


def test_a_trial_that_the_computer_slept_through_is_spoiled(monkeypatch):
    def sleep_an_hour(step, now=time.time):
        if step == 5:
            monkeypatch.setattr(time, "time", lambda: now() + 3600)

    with pytest.raises(Spoiled, match="slept"):
        drive(10, sleep_an_hour)
