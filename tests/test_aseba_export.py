"""An exported Aseba program gives the speeds that the kernels do."""

import asyncio
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from bench import BenchRobot, aseba_loader
from khevo import InputError
from khevo.fastcore import Brain
from khevo.host.export import aseba_source
from khevo.host.runs.champions import Champion
from khevo.sim.cable import Cable
from khevo.sim.firmware import ThymioFirmware
from khevo.sim.firmware.aseba_machine import ELEMENTWISE
from khevo.sim.tcp_server import serve_tcp
from support import CONTROLLERS, experiment

THYMIO = {"robot.profile": "thymio"}
NETWORKS = {name: changes for name, changes in CONTROLLERS.items() if name != "growing"} | {
    "direct": {"controller": {"name": "feed-forward", "layers": []}},
    "widest": {"controller": {"name": "feed-forward", "layers": [14]}},
    "deepest": {"controller": {"name": "feed-forward", "layers": [7, 7], "activation": "sigmoid"}},
    "leakiest": {"controller": {"name": "leaky", "hidden": 9}},
    "recurrent": {"controller": {"name": "fully-connected", "hidden": 6}},
}


def champion_of(changes, size=1.0):
    e = experiment(THYMIO | changes)
    return Champion(e, np.float32(np.random.default_rng(1).normal(0, size, e.network.weight_count)))


class Word(int):
    """A whole number that must fit 16 bits, and divides as Aseba's do."""

    def __new__(cls, value):
        assert -(2**15) <= value < 2**15
        return super().__new__(cls, value)

    def __truediv__(self, other):
        return Word(int(int(self) / other))

    def __mod__(self, other):
        return self - self / other * other


for _name in ("add", "sub", "mul", "rmul", "abs"):
    _method = getattr(int, f"__{_name}__")
    setattr(Word, f"__{_name}__", lambda *numbers, method=_method: Word(method(*numbers)))


class Interpreter:
    """Just the statements that the exporter writes, for where Aseba's compiler is not installed."""

    def __init__(self, source):
        text = re.sub(r"#.*", "", ElementTree.fromstring(source).findtext("node"))
        text = re.sub(r"([\[,])\s*\n", r"\1", text).replace("\n]", "]")
        start, *parts = re.split(r"^(?:sub|onevent) (\S+)", text, flags=re.M)
        self.blocks, self.memory = dict(zip(parts[::2], parts[1::2], strict=True)), {}
        self.run("var motor.left.target\nvar motor.right.target\n" + start)

    def step(self, readings):
        self.memory["prox.horizontal"] = [*map(Word, readings)]
        self.run(self.blocks["prox"])
        return [self.memory[f"motor.{side}.target"][0] for side in ("left", "right")]

    def cells(self, text):
        name, first, last = re.fullmatch(r"([\w.]+)(?:\[(\d+):?(\d*)\])?", text).groups()
        array = self.memory[name]
        return array, range(int(first), int(last or first) + 1) if first else range(len(array))

    def values(self, text):
        if re.fullmatch(r"[a-z][\w.]*(\[[\d:]+\])?", text):
            array, places = self.cells(text)
            return [array[place] for place in places]
        python = re.sub(r"abs (\w+)", r"abs(\1)", text)
        python = re.sub(r"(?!abs)\b[a-z]\w*(\[\d+\])?", r"values('\g<0>')[0]", python)
        return [Word(eval(python, {"values": self.values}))]

    def store(self, target, values):
        array, places = self.cells(target)
        for place, value in zip(places, values, strict=True):
            array[place] = Word(value)

    def call(self, name, target, *texts):
        arrays, count = [[*map(int, self.values(t))] for t in texts], len(self.cells(target)[1])
        if name == "math.dot":
            total = sum(a * b for a, b in zip(*arrays[:2], strict=True))
            assert abs(total) < 2**31
            return self.store(target, [((total >> arrays[2][0]) + 2**15) % 2**16 - 2**15])
        if name in ("math.fill", "math.addscalar"):
            name, arrays[-1] = "math.add" if arrays[1:] else "math.copy", arrays[-1] * count
        self.store(target, [ELEMENTWISE[name][1](*row) for row in zip(*arrays, strict=True)])

    def run(self, block):
        skipping = False
        for line in filter(None, map(str.strip, block.splitlines())):
            if skipping or line == "end":
                skipping = line != "end"
            elif found := re.fullmatch(r"var ([\w.]+)(?:\[(\d*)\])?(?: = \[?([^\]]*)\]?)?", line):
                numbers = found[3].split(",") if found[3] else [0] * int(found[2] or 1)
                self.memory[found[1]] = [Word(int(number)) for number in numbers]
            elif found := re.fullmatch(r"call (\S+)\((.*)\)", line):
                self.call(found[1], *found[2].split(", "))
            elif found := re.fullmatch(r"callsub (\w+)", line):
                self.run(self.blocks[found[1]])
            elif found := re.fullmatch(r"if (.*) then", line):
                skipping = not self.values(found[1])[0]
            else:
                target, sign, value = line.split(" ", 2)
                self.store(target, self.values(value if sign == "=" else f"{target} + {value}"))


class Compiled:
    """Aseba's own compiler loads it into the simulated Thymio."""

    def __init__(self, source):
        if not shutil.which("asebamassloader"):
            pytest.skip("Aseba is not installed")
        Path("program.aesl").write_text(source)
        self.firmware = ThymioFirmware(BenchRobot(proximity=[0] * 7))
        asyncio.run(self._load())

    async def _load(self):
        machine, cable = self.firmware.machine, Cable(self.firmware)
        async with await serve_tcp(cable, 0) as server, asyncio.timeout(10):
            with aseba_loader(Path("program.aesl"), server.sockets[0].getsockname()[1]):
                while machine.paused or not machine.bytecode[0]:
                    await asyncio.sleep(0.005)

    def step(self, readings):
        self.firmware.robot.readings["proximity"] = readings
        self.firmware.advance_to(self.firmware.robot.time_ms + 100)
        assert not self.firmware.unprompted()  # such as that the event was killed
        return self.firmware.commanded


@pytest.mark.parametrize("runner", [Interpreter, Compiled])
@pytest.mark.parametrize(
    ("network", "size", "speed_units"),
    [*((name, 1, 4) for name in NETWORKS), ("unconstrained", 100, 12), ("direct", 100, 12)],
)
def test_it_drives_as_the_kernels_do(runner, network, size, speed_units):
    champion = champion_of(NETWORKS[network], size)
    program, brain = runner(aseba_source(champion)), Brain(champion.network, champion.weights)
    top_speed, random = champion.experiment.terminals.top_speed, np.random.default_rng(2)
    for readings in random.integers(0, 4506, (60, 7)) * (random.random((60, 7)) < 0.6):
        wanted = np.multiply(brain.think(readings / 4505), top_speed)
        assert program.step(readings.tolist()) == pytest.approx(wanted, abs=speed_units)


@pytest.mark.parametrize(
    ("changes", "size", "cause"),
    [
        ({"robot.profile": "epuck"}, 1, "only a Thymio"),
        ({"controller": {"name": "feed-forward", "layers": [15]}}, 1, "room for 16"),
        ({"controller": {"name": "feed-forward", "layers": [2], "activation": "relu"}}, 1, "relu"),
        ({}, 1000, "16 bits hold"),
    ],
)
def test_what_a_thymio_cannot_run_is_refused(changes, size, cause):
    with pytest.raises(InputError, match=cause):
        aseba_source(champion_of(changes, size))
