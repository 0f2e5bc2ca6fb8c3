import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from khevo.host.link import LinkError
from khevo.host.link.exchange import Exchanges
from khevo.host.link.wire import MAX_KEPT_BYTES, Wire
from khevo.host.tether.simulated import make_firmware
from khevo.protocol import (
    COMMANDS,
    MAX_LINE_BYTES,
    Form,
    Garbled,
    LineSplitter,
    Reply,
    Request,
    parse_reply,
    parse_request,
)
from khevo.sim.cable import Cable
from khevo.sim.virtual_time import run_in_virtual_time
from support import experiment


def values_of(fields):
    forms = {
        Form.VERSION: st.just("5.02"),
        Form.TEXT: st.from_regex(r"[A-Z](,[0-9]{1,3}){0,4}", fullmatch=True),
    }
    return st.tuples(
        *(forms[f.form] if f.form in forms else st.integers(f.low, f.high) for f in fields)
    )


def messages(kind, part):
    return st.one_of(
        st.builds(kind, st.just(letter), values_of(getattr(command, part)))
        for letter, command in COMMANDS.items()
    )


REQUESTS, REPLIES = messages(Request, "arguments"), messages(Reply, "results")
NOISE = st.binary(max_size=30) | st.sampled_from(
    [b",", b"\r", b"\n", b"9" * 400, b"restart\n", b"-"]
)


def cut(data, sizes):
    while data:
        size = sizes[len(data) % len(sizes)]
        yield data[:size]
        data = data[size:]


SIZES = st.lists(st.integers(1, 40), min_size=1, max_size=5)


@given(st.lists(REQUESTS, max_size=8), st.lists(REPLIES, max_size=8), SIZES)
def test_messages_survive_any_splitting_and_joining(requests, replies, sizes):
    for sent, parse in ((requests, parse_request), (replies, parse_reply)):
        splitter, data = LineSplitter(), b"".join(message.encode() for message in sent)
        assert [parse(line) for piece in cut(data, sizes) for line in splitter.feed(piece)] == sent


@pytest.mark.parametrize(
    "line",
    [
        b"n,1,2,3",
        b"n,1,2,3,4,5,6,7,1024",
        b"e,1,",
        b"e,1, 2",
        b"E,1,2",
        b"e,1.0,2",
        b"d,0",
        b"\xb2",
    ],
)
def test_the_host_refuses_a_reply_of_the_wrong_form(line):
    assert parse_reply(line) == Garbled(line)


@pytest.mark.parametrize("line", [b"D,5,-5", b"D, 5, -5", b"D,+5,-5,", b"D,5.0,-5.000 "])
def test_the_robot_takes_untidy_requests(line):
    assert parse_request(line) == Request("D", (5, -5))


def test_an_endless_line_is_not_kept():
    splitter = LineSplitter()
    for _ in range(100):
        assert splitter.feed(b"e,1,1" * 1000) == []
    assert len(splitter.pending) <= MAX_LINE_BYTES + 1
    assert isinstance(parse_reply(*splitter.feed(b"\n")), Garbled)


@given(st.lists(NOISE | REQUESTS.map(Request.encode), max_size=25), SIZES)
def test_the_robot_answers_each_line_once_whatever_it_is_sent(parts, sizes):
    data = b"".join(parts) + b"\nB\n"

    async def talk():
        cable, heard = Cable(make_firmware(experiment()), 38400), []
        cable.attach(heard.append)
        for piece in cut(data, sizes):
            cable.receive(piece)
        await asyncio.sleep(cable.busy_seconds)
        return b"".join(heard)

    answers = [line for line in run_in_virtual_time(talk()).split(b"\r\n") if line[:3] != b"ROM"]
    assert len(answers) - 1 == len(LineSplitter().feed(data))
    assert answers[-2] == b"b,5.02,5.01"


@given(st.lists(st.lists(NOISE | REPLIES.map(Reply.encode), max_size=4), max_size=12), SIZES)
def test_the_host_neither_hangs_nor_stays_confused(bursts, sizes):
    firmware = make_firmware(experiment())

    class Babbler:
        def __init__(self, link):
            self.link, self.bursts = link, list(bursts)

        def write(self, request):
            honest = b"\r\n" + (
                b"e,7,-7\r\n" if request == b"E\n" else firmware.answer(request[:1], 0)
            )
            for piece in cut(b"".join(self.bursts.pop()) if self.bursts else honest, sizes):
                asyncio.get_running_loop().call_soon(self.link.data_received, piece)

    async def talk():
        link, reply = Wire(38400), None
        exchanges = Exchanges(link)
        link.connection_made(Babbler(link))
        async with asyncio.timeout(60):
            for _ in range(len(bursts) + 3):
                try:
                    reply = await exchanges.exchange(Request("E"))
                except LinkError:
                    reply = None
        link.data_received(b"n,1\n" * 10_000)
        assert len(link.unread) <= MAX_KEPT_BYTES
        return reply

    assert run_in_virtual_time(talk()) == Reply("E", (7, -7))
