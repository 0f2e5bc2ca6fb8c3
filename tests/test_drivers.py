"""What every robot's driver must do, from one set of tests."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

import khevo
from bench import FIRMWARES, ROBOTS, every_driver, every_robot, on_the_bench, wired
from khevo import InputError
from khevo.fastcore import Brain
from khevo.host.experiments import dotted_overlay
from khevo.host.link import ControlLoop, EPuck, LinkError, LinkLost, Thymio
from khevo.host.tether import Attendant, Rig
from khevo.host.tether.matching import load_for_port
from khevo.host.tether.simulated import make_firmware
from khevo.sim.cable import Cable
from khevo.sim.faults import Faults
from khevo.sim.virtual_time import SocketPairPort, run_in_virtual_time
from support import RobotOnPty, experiment, settings


@every_driver
@pytest.mark.parametrize("there", FIRMWARES)
@pytest.mark.parametrize("lost_answers", [0, 1, 2, 1000])
def test_greeting_neither_moves_nor_changes_nor_jams_a_robot(driver, there, lost_answers):
    firmware, heard = on_the_bench(there), []
    answer, hear, said = firmware.answer, firmware.hear, bytearray()

    def unreliable(request, time_ms):
        heard.append(request)
        reply = answer(request, time_ms)
        return reply if len(heard) > lost_answers else b""

    async def meet():
        async with driver("port", opener=SocketPairPort(Cable(firmware)), guarded=False):
            pass

    firmware.answer, firmware.hear = unreliable, lambda data: said.extend(data) or hear(data)
    if driver is there and lost_answers < 1000:
        return run_in_virtual_time(meet())
    firmware.robot.drive = None
    with pytest.raises(LinkLost if lost_answers == 1000 else InputError, match=driver.name):
        run_in_virtual_time(meet())
    if there is Thymio:  # all that was said is whole frames, and none is to any one node
        assert b"".join(frame.encode() for frame in heard) == said
        assert {frame.kind for frame in heard} <= {0xA011, 0x9FFF}
    elif there is EPuck:
        assert {request.letter for request in heard} <= {"\x02", "\x04", "?", "N"}


@every_driver
@pytest.mark.parametrize("fault", ["late", "double", "drop"])
def test_an_old_reply_is_never_taken_for_a_new_one(driver, fault):
    firmware = on_the_bench(driver)

    async def talk():
        async with wired(firmware, firmware.baud) as (robot, cable):
            firmware.faults, answered = Faults(**{fault: 0.1}), 0
            for count in range(600):
                firmware.robot.readings["proximity"][0] = count
                try:
                    assert (await robot.read_proximity())[0] == count
                    answered += 1
                except LinkLost:
                    await asyncio.sleep(0.5)
            firmware.faults = Faults()
            await asyncio.sleep(1)
            return answered, cable.faults_acted[fault]

    answered, acted = run_in_virtual_time(talk())
    assert answered > 500 and acted > 50


@pytest.mark.parametrize("driver", [EPuck, Thymio])
def test_the_loop_holds_its_period_over_a_radio(driver):
    firmware = on_the_bench(driver)
    firmware.faults = Faults(round_trip=60)

    async def drive():
        async with wired(firmware) as (robot, _):
            loop = ControlLoop(robot)
            assert 0.06 < await loop.measure_step_seconds() < 0.08
            await loop.run(lambda _: ((loop.steps, 5), loop.steps < 100))
            assert list(loop.timing.periods) == pytest.approx([0.1] * 100)
            assert robot.bad_replies == 0

    run_in_virtual_time(drive())


@pytest.mark.parametrize("driver", [EPuck, Thymio])
def test_a_command_that_was_lost_on_the_way_is_noticed(driver):
    firmware = on_the_bench(driver)

    async def drive():
        async with wired(firmware) as (robot, cable):
            cable.receive = lambda _: delattr(cable, "receive")
            await robot.command(50, 50)
            await asyncio.sleep(0.1)
            with pytest.raises(LinkError, match="missed a command"):
                await robot.read(["proximity"])

    run_in_virtual_time(drive())


@every_robot
def test_with_no_profile_named_a_robot_gets_its_own(kind, cli):
    profile = experiment(ROBOTS[kind]).robot
    with RobotOnPty(make_firmware(experiment(ROBOTS[kind]))) as served:
        assert "holds the 100 ms" in cli("probe", "--port", served.port).out
        change = dotted_overlay({"robot.lag_ms": 77}, "--set")
        loaded = load_for_port("corridor", [change], served.port)
    assert loaded.robot == replace(profile, lag_ms=77)
    assert loaded.task.top_speed == profile.usual_top_speed


@pytest.mark.parametrize(
    ("kind", "words", "cause"),
    [
        ("thymio", ["--set", "robot.profile=epuck"], "robot.profile=thymio"),
        ("epuck", ["--set", "robot.profile=khepera2"], "robot.profile=epuck"),
        ("khepera", ["--set", "robot.profile=thymio"], "is a Khepera"),
        ("khepera", ["line"], "no floor"),
        (
            "khepera",
            [
                *settings(task__inputs=["floor"]),
                "--set",
                'robot.sensors=[{kind="floor", position_mm=[[9, 0]]}]',
            ],
            "does not report floor",
        ),
    ],
)
def test_a_profile_that_is_not_of_the_robot_is_refused(kind, words, cause, cli):
    firmware = make_firmware(experiment(ROBOTS[kind]))
    firmware.robot.drive = None  # not even a stop
    with RobotOnPty(firmware) as served:
        assert cause in cli("evolve", *words, "--port", served.port, status=2).err
    assert not list(Path().iterdir())
    assert kind != "thymio" or not any(firmware.machine.bytecode)


@pytest.mark.parametrize("kind", ["epuck", "thymio"])
def test_a_line_follower_from_the_simulator_follows_the_line_over_the_wire(kind):
    run = khevo.evolve("line", changes=ROBOTS[kind], seed=1)
    e = run.experiment
    firmware = make_firmware(e, Faults(round_trip=60))

    async def trial():
        async with wired(firmware) as (robot, _):
            rig = Rig(robot, e, attendant := Attendant(print))
            attendant.press("\n")
            return await rig.trial(lambda: Brain(e.network, run.champion).think, rig.rules(), 1)

    measures, trace = run_in_virtual_time(trial())
    assert (trace.floor[0].min(axis=1) < 600).mean() > 0.9
    assert measures["line"] > 100 and firmware.robot.contacts == 0
