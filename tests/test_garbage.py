"""Drivers against robots that talk nonsense, and simulated robots against senseless programs."""

import asyncio
import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from bench import every_driver, on_the_bench, say, wired
from khevo.host.link import EPuck, Khepera, LinkError, LinkLost, Thymio, WrongRobot, identify
from khevo.host.link.wire import MAX_DRAIN_SECONDS, Wire
from khevo.host.tether.simulated import make_firmware
from khevo.protocol.aseba import INIT_EVENT, Kind, Op, find_frames, from_host, local_event
from khevo.sim.cable import Cable
from khevo.sim.firmware import thymio
from khevo.sim.firmware.thymio import DESCRIPTION
from khevo.sim.virtual_time import SocketPairPort, run_in_virtual_time
from support import experiment


def talk_to(firmware, talk):
    async def connected():
        async with wired(firmware) as (robot, _):
            return await talk(robot)

    return run_in_virtual_time(connected())


def change_replies(firmware, change):
    answer = firmware.answer
    firmware.answer = lambda *heard: change(answer(*heard))


@every_driver
@pytest.mark.parametrize("seed", range(5))
def test_after_noise_a_driver_finds_its_place(driver, seed):
    firmware, dice = on_the_bench(driver), random.Random(seed)

    def spoil(reply):
        at = dice.randint(0, len(reply))
        noisy = reply[:at] + dice.randbytes(dice.randint(0, 9)) + reply[at + dice.randint(0, 3) :]
        return dice.choice([reply, reply, noisy, noisy, reply[:at], reply * 2])

    async def talk(robot):
        change_replies(firmware, spoil)
        for speed in range(1, 20):
            with suppress(LinkError):
                await robot.set_speeds(speed, speed)
                await robot.read(robot.groups)
        del firmware.answer
        firmware.robot.readings["proximity"][0] = 321
        assert robot.bad_replies and (await robot.read_proximity())[0] == 321

    talk_to(firmware, talk)
    assert firmware.commanded == (0, 0)


def test_an_e_puck_that_never_tells_its_version_is_stopped_all_the_same():
    firmware = on_the_bench(EPuck)
    say(firmware, b"D,500,500\n")
    firmware.read_version = lambda: b"\xff\r\n"
    with pytest.raises(LinkLost, match="garbled"):
        talk_to(firmware, None)
    assert firmware.commanded == (0, 0)


def test_an_endless_number_is_a_bad_reply():
    firmware = on_the_bench(EPuck)
    change_replies(firmware, lambda reply: reply.replace(b"b,", b"b," + b"9" * 5000))

    async def talk():
        async with wired(firmware, baud=0) as (robot, _):
            await robot.read_battery()

    with pytest.raises(LinkLost, match="garbled"):
        run_in_virtual_time(talk())


def test_a_thymios_reading_is_never_negative():
    firmware = on_the_bench(Thymio)
    firmware.robot.readings["proximity"][3] = -256
    with pytest.raises(LinkLost, match="garbled"):
        talk_to(firmware, Thymio.read_proximity)


def resized(name, size):
    return {"variables": tuple((size if n == name else s, n) for s, n in DESCRIPTION.variables)}


@pytest.mark.parametrize(
    "change",
    [
        resized("acc", 65535),
        resized("_id", 5000),
        resized("acc", 5000) | {"memory_words": 9000},
        resized("timer.period", 0),
        resized("prox.horizontal", 0),
        {"memory_words": DESCRIPTION.first_free_address + 1},
        {"bytecode_words": 20},
        {"stack_words": 1},
    ],
)
def test_a_node_that_could_not_run_the_watchdog_is_sent_no_program(change):
    firmware = on_the_bench(Thymio)
    true, told = (
        b"".join(frame.encode() for frame in description.frames(1))
        for description in (DESCRIPTION, replace(DESCRIPTION, **change))
    )
    change_replies(firmware, lambda reply: reply.replace(true, told))
    with pytest.raises(WrongRobot, match="no Thymio II: it"):
        talk_to(firmware, None)
    assert not any(firmware.machine.bytecode)


@every_driver
def test_numpys_integers_are_speeds(driver):
    async def talk(robot):
        await robot.set_speeds(*np.int8([-20, 30]))
        assert firmware.commanded == (-20, 30)

    talk_to(firmware := on_the_bench(driver), talk)


@pytest.mark.parametrize("driver", [Khepera, EPuck])
def test_what_cannot_be_said_is_not_sent(driver):
    async def talk(robot):
        with pytest.raises(ValueError, match="off, on, toggle"):
            await robot.set_led(0, "blink")
        with pytest.raises(TypeError):
            await robot.set_counters(1.5, 2)

    talk_to(on_the_bench(driver), talk)


def test_a_wait_for_quiet_ends_though_a_byte_comes_with_its_deadline():
    async def wait():
        loop, wire = asyncio.get_running_loop(), Wire(0)
        wire.connection_made(asyncio.Transport())
        for quarter in range(1, 100):
            loop.call_at(quarter / 4 - 1e-10, wire.data_received, b"U")  # first, in the same turn
        await wire.wait_for_quiet()
        return loop.time()

    assert run_in_virtual_time(wait()) == pytest.approx(MAX_DRAIN_SECONDS)


async def test_a_bridge_has_hung_up_before_it_is_called_again():
    cable, calls = Cable(on_the_bench(Thymio)), []

    async def slow_bridge(reader, writer):
        calls.append("begun")
        cable.attach(writer.write)
        while data := await reader.read(99):
            cable.receive(data)
        await asyncio.sleep(0.02)
        calls.append("ended")
        writer.close()

    async with await asyncio.start_server(slow_bridge, "127.0.0.1", 0) as server:
        for _ in range(2):
            await identify(f"socket://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    assert calls == ["begun", "ended"] * 2


def test_a_khepera_too_fast_for_its_protocol_reports_the_most_that_it_can():
    firmware = make_firmware(experiment({"robot.speed_limit": 200, "robot.speed_unit_mm_s": 4}))
    say(firmware, b"P,255,-255\n")
    assert say(firmware, b"E\n", 900) == b"e,192,-192\r\n"


def running(*handler):
    """A Thymio whose two timers and `motor` event all run this, as often as they can."""
    firmware, events = on_the_bench(Thymio), ("timer0", "timer1", "motor")
    table = [word for name in events for word in (local_event(DESCRIPTION.events.index(name)), 14)]
    periods = DESCRIPTION.addresses["timer.period"]
    start = [word for at in periods for word in (Op.PUSH | 1, Op.STORE | at)]
    firmware.flash = [9, INIT_EVENT, 9, *table, *start, Op.STOP, *handler]
    firmware.restart()
    return firmware


COUNT = Op.LOAD | 600, Op.PUSH | 1, Op.BINARY | 2, Op.STORE | 600
COPY = Op.PUSH | 300, Op.PUSH | 200, Op.PUSH | 200, Op.CALL_NATIVE


@pytest.mark.parametrize(("body", "work"), [((), 5), (COPY, 309)])
def test_an_endless_loop_gets_only_its_share_of_time(body, work):
    firmware = running(*COUNT, *body, Op.JUMP | -(len(body) + 4) & 0xFFF)
    firmware.advance_to(1000)
    turns = firmware.machine.memory[600]
    assert turns * work == pytest.approx(1000 * thymio.WORK_PER_MS, rel=0.1)


def test_a_native_function_does_not_count_addresses_from_the_end():
    firmware = running(Op.PUSH | 1, Op.PUSH | 0, Op.PUSH | 0xFFF, Op.CALL_NATIVE)
    firmware.advance_to(1)
    assert [frame.kind for frame in find_frames(firmware.unprompted())] == [Kind.NODE_ERROR]
    assert firmware.machine.memory[-1] == 0


CHATTER = Op.EMIT | 5, 200, 32, Op.JUMP | -3 & 0xFFF


def test_a_program_that_never_stops_talking_is_replaced():
    async def talk():
        cable = Cable(firmware, firmware.baud)
        ticking = asyncio.create_task(cable.keep_time())
        await asyncio.sleep(1)
        async with Thymio("socket://test", opener=SocketPairPort(cable), guarded=False) as robot:
            await robot.set_speeds(40, 50)
            assert firmware.commanded == (40, 50)
        ticking.cancel()

    firmware = running(*CHATTER)
    run_in_virtual_time(talk())


def test_chatter_neither_piles_up_on_a_slow_line_nor_displaces_replies():
    async def listen():
        cable = Cable(firmware, 9600)
        with suppress(TimeoutError):
            await asyncio.wait_for(cable.keep_time(), 1.5)
        return cable.busy_seconds

    firmware = running(*CHATTER)
    assert run_in_virtual_time(listen()) < 1.5
    answer = say(firmware, from_host(Kind.LIST_NODES, 5), 1600)
    assert find_frames(answer)[-1].kind == Kind.NODE_PRESENT
