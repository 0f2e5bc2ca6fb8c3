"""The Khepera client and the simulated robot, each against the other and against strangers."""

import asyncio
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
import serial

from khevo import InputError, Khepera
from khevo.host.link import LinkLost, Rebooted, Refused
from khevo.host.tether.simulated import make_firmware
from khevo.sim.virtual_time import run_in_virtual_time
from support import RobotOnPty, cabled, experiment, run_khevo, started, wait_until


def test_every_command_does_what_it_says():
    firmware = make_firmware(experiment(name="lamp"))

    async def talk():
        async with cabled(firmware, 38400) as (robot, cable):
            assert await robot.read_versions() == ("5.02", "5.01")
            await robot.set_speed_gains()
            await robot.set_position_gains()
            await robot.set_counters(1000, -1000)
            await robot.set_trapezoid((10, 10), (64, 64))
            await robot.move_to(2000, 0)
            await asyncio.sleep(0.7)
            assert all(9 <= speed <= 11 for speed in await robot.read_speeds())
            assert not any(wheel.on_target for wheel in await robot.read_status())
            await asyncio.sleep(2)
            assert await robot.read_counters() == (2000, 0)
            assert all(wheel.on_target for wheel in await robot.read_status())
            assert firmware.robot.pose[0] == pytest.approx(100 + 80, abs=1)

            await robot.set_pwm(-40, 40)
            await asyncio.sleep(0.3)
            left, right = await robot.read_speeds()
            assert left < -15 and right > 15
            await robot.set_led(1, "toggle")
            assert firmware.leds == [False, True]
            await robot.write_bus(200, 9)
            assert await robot.read_bus(9) == 200
            ambient = await robot.read_ambient()
            assert min(ambient) < 450 < max(ambient)
            assert await robot.read_analog(0) < 450
            assert max(await robot.read_proximity()) < 20
            with pytest.raises(Refused):
                await robot.ask_turret(3, "B")
            with pytest.raises(ValueError, match="-127 to 127"):
                await robot.set_speeds(200, 0)

            cable.receive(b"restart\n")
            await asyncio.sleep(0.1)
            with pytest.raises(Rebooted):
                await robot.read_speeds()
            assert firmware.leds == [False, False]
            await robot.set_speeds(5, 5)
        assert firmware.commanded == (0, 0)

    run_in_virtual_time(talk())


@pytest.mark.parametrize("baud", [9600, 38400])
def test_bytes_are_paced_at_the_baud_rate(baud):
    async def timed():
        async with cabled(make_firmware(experiment()), baud) as (robot, _):
            began = asyncio.get_running_loop().time()
            await robot.set_counters(1234567, 7654321)
            return asyncio.get_running_loop().time() - began

    assert run_in_virtual_time(timed()) == pytest.approx(
        len("G,1234567,7654321\ng\r\n") * 11 / baud
    )


async def test_a_khepera_that_takes_any_rate_gets_the_usual_one(robot):
    async with Khepera(robot.port) as host:
        assert host.baud == 38400


async def test_the_baud_rate_is_found_and_the_port_is_ours_alone():
    with RobotOnPty(baud=19200, follow_baud=False) as served:
        async with Khepera(served.port) as robot:
            assert robot.baud == 19200
            with pytest.raises(InputError, match="another program"):
                await Khepera(served.port).__aenter__()
        with pytest.raises(LinkLost, match="baud rate"):
            await Khepera(served.port, 9600).__aenter__()


def test_a_relative_is_refused_before_a_run_is_begun():
    firmware = make_firmware(experiment())
    firmware.answer = lambda *_: b"#\r"
    with RobotOnPty(firmware) as served:
        assert "Koala" in run_khevo("evolve", "--port", served.port, status=2).stderr
    assert not list(Path().iterdir())


def test_other_programs_drive_the_simulated_robot_one_after_another():
    with started("sim", "--link", "robot") as sim:
        wait_until(Path("robot").exists)
        for ending in (b"\n", b"\r", b"\r\n"):
            with serial.Serial("robot", 9600, stopbits=2, timeout=20) as port:
                port.write(ending.join([b"G,5,5", b"", b"H", b"Q", b"D,1", b""]))
                lines = [port.readline() for _ in range(4)]
            assert lines == [
                b"g\r\n",
                b"h,5,5\r\n",
                b"Command not found\r\n",
                b"z,Protocol error\r\n",
            ]
        assert (
            "Khepera on" in run_khevo("probe", "--port", "robot", "--log-wire", "wire.log").stdout
        )
        assert "> b'N\\n'" in Path("wire.log").read_text()
        sim.send_signal(signal.SIGTERM)
        assert sim.wait() == 128 + signal.SIGTERM
    assert not os.path.lexists("robot")


def test_the_robot_serves_loopback_tcp_with_its_faults():
    with started(
        "sim", "--tcp", 0, "--fault", "dead-sensor=3", stdout=subprocess.PIPE, text=True
    ) as sim:
        url = sim.stdout.readline().split()[-1]
        assert url.startswith("socket://127.0.0.1:")
        with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as client:
            client.sendall(b"B\n")
            assert client.makefile("rb").readline() == b"b,5.02,5.01\r\n"
        assert "Sensor 3 read 0 throughout" in run_khevo("probe", "--port", url).stdout
