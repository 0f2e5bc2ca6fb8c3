"""The e-puck's codec, its simulated firmware, and its driver."""

import asyncio
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import BenchRobot, say, wired
from khevo.host.link import EPuck, Rebooted, Refused
from khevo.protocol.epuck import (
    FRESH_START,
    MODELS,
    EndOfFrame,
    Request,
    RequestSplitter,
    decode_answers,
    encode_frame,
)
from khevo.sim.firmware import EPuckFirmware
from khevo.sim.virtual_time import run_in_virtual_time

WORDS = st.integers(-(2**15), 2**15 - 1)
REQUESTS = st.one_of(
    st.builds(Request, st.sampled_from("DP"), st.tuples(WORDS, WORDS), st.just(True)),
    st.builds(Request, st.sampled_from("EMNOQb"), st.just(()), st.just(True)),
)


def epuck(model="2"):
    robot = BenchRobot(proximity=range(0, 4000, 500), ambient=[3900] * 8, floor=[900, 200, 800])
    return EPuckFirmware(robot, model=MODELS[model])


def test_a_step_has_the_bytes_that_the_makers_firmware_takes():
    step = encode_frame([Request("D", (200, -200)), Request("N"), Request("Q")])
    assert step == bytes.fromhex("BC C8 00 38 FF B2 AF 00")
    assert say(epuck(), step) == struct.pack("<10h", *range(0, 4000, 500), 0, 0)
    with pytest.raises(ValueError, match="40000"):
        encode_frame([Request("D", (40000, 0))])


@given(st.lists(REQUESTS, min_size=1), st.integers(1, 9))
def test_frames_come_back_however_they_are_cut(requests, size):
    data, splitter = encode_frame(requests), RequestSplitter()
    found = [r for at in range(0, len(data), size) for r in splitter.feed(data[at : at + size])]
    assert found == [*requests, EndOfFrame()]


@pytest.mark.parametrize("model", MODELS)
@given(st.lists(st.binary(max_size=9) | st.sampled_from([b"\xbc", b"\xf7", b"D,9", b"L,", b"\n"])))
def test_after_any_bytes_a_fresh_start_lets_the_stop_through(model, pieces):
    firmware = epuck(model)
    say(firmware, b"D,500,500\n" + b"".join(pieces))
    assert say(firmware, FRESH_START + b"D,0,0\n").endswith(b"d\r\n")
    assert firmware.commanded == (0, 0)


@given(st.binary(max_size=30), st.sampled_from(["E", "EN", "ENM"]))
def test_answers_are_taken_only_at_their_length(data, letters):
    lengths = {"E": [4], "EN": [20], "ENM": [26, 28, 30]}[letters]
    assert (decode_answers(data, list(letters)) is not None) == (len(data) in lengths)


def test_the_firmware_has_the_real_ones_traps():
    firmware = epuck()
    say(firmware, b"\xbc\xc8D,0,0\n")
    assert firmware.commanded == (1100, 1100)
    assert say(firmware, b"\0E\n") == b"e,17608,12332\r\n"
    assert say(firmware, b"D,300,-200\ns\nE\n") == b"d\r\ns\r\ne,300,-200\r\n"
    assert firmware.commanded == (0, 0)
    say(firmware, b"D\n")
    assert firmware.commanded == (300, -200)
    assert say(firmware, b"E\r\n\xb2\0\n") == b"e,300,-200\r\nz,Command not found\r\n"


@pytest.mark.parametrize(
    ("model", "version_lines", "floor_bytes", "everything_bytes", "counter"),
    [("1", 2, 10, 0, -25536), ("2", 2, 8, 103, 40000), ("btcom", 1, 6, 0, -25536)],
)
def test_the_models_differ(model, version_lines, floor_bytes, everything_bytes, counter):
    firmware = epuck(model)
    assert say(firmware, b"V\n").count(b"\r\n") == version_lines
    assert len(say(firmware, b"\xb3\0")) == floor_bytes
    assert len(say(firmware, b"\xf8\0")) == everything_bytes
    say(firmware, b"D,1000,0\n")
    assert say(firmware, b"Q\n", 40_000) == b"q,%d,0\r\n" % counter


@pytest.mark.parametrize("model", MODELS)
def test_every_method_does_what_it_says(model):
    firmware = epuck(model)

    async def talk():
        async with wired(firmware) as (robot, cable):
            assert isinstance(robot, EPuck) and robot.firmware.startswith(MODELS[model].name)
            assert await robot.read_proximity() == tuple(range(0, 4000, 500))
            assert await robot.read_ambient() == (3900,) * 8
            assert await robot.read_floor() == (900, 200, 800)
            await robot.set_counters(100, -100)
            await robot.set_speeds(500, -200)
            await asyncio.sleep(2)
            assert await robot.read_speeds() == (500, -200)
            assert await robot.read_counters() == pytest.approx((1100, -500), abs=5)
            for _ in range(7):
                await asyncio.sleep(10)
                await robot.read_proximity()
            assert (await robot.read_counters()).left == pytest.approx(36_100, abs=100)
            await robot.set_led(3, "toggle")
            assert firmware.leds.index(True) == 3
            await robot.zero_proximity()
            if model == "btcom":
                with pytest.raises(Refused):
                    await robot.read_battery()
            else:
                assert 2000 < await robot.read_battery() < 3500
            with pytest.raises(ValueError, match="-1000 to 1000"):
                await robot.set_speeds(1001, 0)
            assert robot.bad_replies == (3 if model == "btcom" else 0)

            cable.firmware.restart()
            robot._wire.data_received(b"\f\aWELCOME to the SerCom protocol on e-Puck\r\n")
            with pytest.raises(Rebooted):
                await robot.read_proximity()
            assert await robot.read_counters() == (0, 0)
            await robot.set_speeds(5, 5)
        assert firmware.commanded == (0, 0)

    run_in_virtual_time(talk())


@pytest.mark.parametrize("left_behind", [b"\xbc", b"\xbc\xc8", b"\xf7\0", b"D,9", b"E\r\n"])
def test_it_is_found_and_stopped_whatever_the_last_host_left_half_said(left_behind):
    firmware = epuck()
    say(firmware, b"D,500,500\n" + left_behind)

    async def talk():
        async with wired(firmware):
            assert firmware.commanded == (0, 0)

    run_in_virtual_time(talk())
