"""Aseba's codec and machine, the simulated Thymio, and its driver."""

import asyncio
import contextlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import BenchRobot, wired
from khevo import InputError
from khevo.host.link import Rebooted, Thymio
from khevo.protocol.aseba import (
    INIT_EVENT,
    Frame,
    FrameSplitter,
    Kind,
    Op,
    Operator,
    Watchdog,
    find_frames,
    from_host,
    local_event,
    parse_description,
)
from khevo.sim.cable import Cable
from khevo.sim.faults import Faults
from khevo.sim.firmware import ThymioFirmware, thymio
from khevo.sim.firmware.aseba_machine import Machine
from khevo.sim.firmware.thymio import DESCRIPTION
from khevo.sim.virtual_time import run_in_virtual_time

WORDS = st.integers(0, 2**16 - 1)
NODES_FRAMES = st.builds(
    Frame, WORDS, st.integers(0x9000, 0x900C), st.binary(min_size=1, max_size=40)
)
LEFT_TARGET = 86
# At each `prox` event, it sets the left wheel going.
PROX_EVENT = local_event(DESCRIPTION.events.index("prox"))
DRIVING_PROGRAM = [3, PROX_EVENT, 3, Op.PUSH | 200, Op.STORE | LEFT_TARGET, Op.STOP]


def simulated(node=1):
    return ThymioFirmware(BenchRobot(proximity=range(0, 3500, 500), floor=[900, 200]), node=node)


def say(firmware, data, time_ms=0):
    return find_frames(b"".join(firmware.answer(frame, time_ms) for frame in firmware.hear(data)))


def test_a_frame_has_the_bytes_that_aseba_sends():
    assert from_host(Kind.LIST_NODES, 5) == bytes.fromhex("02 00 00 00 11 A0 05 00")
    assert Frame.of(1, 2, -2, "hi").payload == b"\xfe\xff\x02hi"
    with pytest.raises(ValueError, match="70000"):
        from_host(0, 70000)


@given(st.lists(NODES_FRAMES), st.integers(1, 9))
def test_frames_come_back_however_they_are_cut(frames, size):
    data, splitter = b"".join(frame.encode() for frame in frames), FrameSplitter()
    found = [f for at in range(0, len(data), size) for f in splitter.feed(data[at : at + size])]
    assert found == frames == find_frames(data) == find_frames(b"noise" + data)


def test_the_addresses_are_firmware_14s():
    names = "prox.horizontal", "motor.left.target", "motor.left.speed", "leds.top"
    assert [DESCRIPTION.addresses[name].start for name in names] == [57, 86, 92, 101]


@given(st.data())
def test_a_description_is_taken_only_whole(data):
    frames = list(DESCRIPTION.frames(1))
    assert parse_description(frames) == DESCRIPTION
    at = data.draw(st.integers(0, len(frames) - 1))
    cut_short = replace(frames[at], payload=frames[at].payload[:3])
    for instead in ([], [frames[at]] * 2, [cut_short]):
        assert parse_description(frames[:at] + instead + frames[at + 1 :]) is None


@given(
    st.lists(WORDS, max_size=30),
    st.lists(st.tuples(st.sampled_from([0, *Kind]), st.lists(WORDS | st.integers(0, 99)))),
)
def test_no_program_or_message_breaks_the_firmware(code, messages):
    firmware = simulated()
    say(firmware, from_host(Kind.SET_BYTECODE, 1, 0, 5, INIT_EVENT, 5, 0, 5, *code))
    say(firmware, from_host(Kind.RUN, 1))
    for kind, words in messages:
        say(firmware, from_host(kind, 1, *words))
    assert Kind.NODE_PRESENT in [frame.kind for frame in say(firmware, from_host(0xA011, 5))]


def run(*code):
    said = []
    machine = Machine(DESCRIPTION, lambda *fields: said.append(fields))
    machine.bytecode[: 3 + len(code)] = 3, INIT_EVENT, 3, *code
    machine.handle(INIT_EVENT)
    return machine, said


@pytest.mark.parametrize(
    ("first", "operator", "second", "result"),
    [
        (-7, Operator.DIVIDE, 2, -3),
        (-7, Operator.REMAINDER, 2, -1),
        (-7, Operator.SHIFT_RIGHT, 1, -4),
        (300, Operator.MULTIPLY, 200, -5536),
        (-1, Operator.LESS, 1, 1),
    ],
)
def test_arithmetic_is_a_16_bit_processors(first, operator, second, result):
    pushes = (Op.PUSH | number & 0xFFF for number in (first, second))
    assert run(*pushes, Op.BINARY | operator, Op.STORE | 200)[0].memory[200] == result


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ([Op.PUSH | 1, Op.PUSH, Op.BINARY | Operator.DIVIDE], Kind.DIVISION_BY_ZERO),
        ([Op.PUSH | 7, Op.LOAD_ELEMENT | 57, 7], Kind.OUT_OF_BOUNDS),
        ([Op.JUMP], Kind.EVENT_KILLED),
        ([Op.CALL | 3], Kind.NODE_ERROR),
    ],
)
def test_a_faulty_program_is_reported(code, kind):
    assert [fields[0] for fields in run(*code)[1]] == [kind]


def test_text_jams_it_until_the_port_is_opened_again():
    firmware = simulated()
    assert not say(firmware, b"B\n" + from_host(Kind.LIST_NODES, 5))
    firmware.host_changed()
    assert say(firmware, from_host(Kind.LIST_NODES, 5))


def test_the_watchdog_stops_the_wheels_once_and_only_it_starts_them():
    firmware, watchdog = simulated(), Watchdog(DESCRIPTION, 1)
    say(firmware, watchdog.drive(100, -100))
    assert firmware.commanded == (0, 0)
    say(firmware, watchdog.upload() + Watchdog(DESCRIPTION, 2).drive(7, 7))
    assert firmware.commanded == (0, 0)
    say(firmware, watchdog.drive(100, -100))
    firmware.advance_to(299)
    assert firmware.commanded == (100, -100)
    firmware.advance_to(300)
    assert firmware.commanded == (0, 0)
    say(firmware, from_host(Kind.SET_VARIABLES, 1, LEFT_TARGET, 5, 5), 300)  # another program
    firmware.advance_to(2000)
    assert firmware.commanded == (5, 5)


@pytest.mark.parametrize("node", [1, 40000])
def test_every_method_does_what_it_says(node):
    firmware = simulated(node)
    firmware.flash = list(DRIVING_PROGRAM)
    firmware.restart()
    firmware.advance_to(100)
    assert firmware.commanded == (200, 0)

    async def talk():
        async with wired(firmware) as (robot, _):
            assert isinstance(robot, Thymio) and robot.firmware == f"firmware 14, node {node}"
            await asyncio.sleep(1)
            assert await robot.read_proximity() == tuple(range(0, 3500, 500))
            assert await robot.read_floor() == (900, 200)
            assert await robot.read_battery_volts() == pytest.approx(4, abs=0.01)
            assert firmware.commanded == (0, 0)
            await robot.set_speeds(300, -100)
            await asyncio.sleep(5)
            assert await robot.read_speeds() == (300, -100)
            await robot.write_variable("leds.top", [32, 0, 9])
            assert await robot.read_variable("leds.top") == (32, 0, 9)
            for name in ("motor.right.target", "timer.period", "nothing"):
                with pytest.raises(ValueError, match=name):
                    await robot.write_variable(name, [1])

            firmware.restart()
            with pytest.raises(Rebooted):
                await robot.set_speeds(5, 5)
            await robot.set_speeds(5, 5)
        assert firmware.commanded == (0, 0) and firmware.flash == DRIVING_PROGRAM

    run_in_virtual_time(talk())


def test_a_pulled_cable_stops_it():
    firmware = simulated()

    async def talk():
        async with wired(firmware) as (robot, cable):
            await robot.set_speeds(300, 300)
            await asyncio.sleep(1)
            firmware.faults = Faults(unplug=1)
            await asyncio.sleep(0.3)
            firmware.advance_to(cable.time_ms)
            assert firmware.commanded == (0, 0)
            firmware.faults = Faults()
            await asyncio.sleep(5)

    run_in_virtual_time(talk())


def test_addresses_come_from_the_description(monkeypatch):
    shifted = replace(DESCRIPTION, variables=((9, "more"), *reversed(DESCRIPTION.variables)))
    targets = (1, "motor.left.target"), (1, "motor.right.target")
    shifted = replace(
        shifted, variables=(*(v for v in shifted.variables if v not in targets), *targets)
    )
    monkeypatch.setattr(thymio, "DESCRIPTION", shifted)
    firmware = simulated()

    async def talk():
        async with wired(firmware) as (robot, _):
            await robot.set_speeds(30, 40)
            assert firmware.commanded == (30, 40)
            assert await robot.read_proximity() == tuple(range(0, 3500, 500))

    run_in_virtual_time(talk())


@pytest.mark.parametrize("trouble", ["2 robots answer", "no Thymio II"])
def test_other_nodes_are_refused_unchanged(trouble, monkeypatch):
    firmware, other = simulated(), simulated(node=7)
    if "robots" in trouble:
        answer = firmware.answer
        firmware.answer = lambda *heard: answer(*heard) + other.answer(*heard)
    else:
        monkeypatch.setattr(thymio, "DESCRIPTION", replace(DESCRIPTION, events=("timer",)))

    async def talk():
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(wired(firmware))

    with pytest.raises(InputError, match=trouble):
        run_in_virtual_time(talk())
    assert not any(firmware.machine.bytecode)


def test_a_frame_reaches_the_host_in_one_piece():
    async def listen():
        cable, pieces = Cable(simulated(), 115200), []
        cable.attach(pieces.append)
        cable.receive(from_host(Kind.DESCRIBE, 1, 5))
        await asyncio.sleep(1)
        return pieces

    [piece] = run_in_virtual_time(listen())
    assert parse_description(find_frames(piece)) == DESCRIPTION
