"""What is checked against each end. A check yields whether each part held, and what was seen."""

import asyncio
import subprocess
import sys
import time
from pathlib import Path

import ends
import numpy as np

import khevo
from bench import aseba_loader
from khevo.fastcore import Brain
from khevo.host.link import connect
from khevo.host.runs.champions import open_champion
from khevo.host.tether import Attendant, Rig
from support import KHEVO, experiment, started, wait_until

CLEAN_SHARE, SPEED_SHARE, STOPPING_SECONDS = 0.8, 0.5, 0.5
TRIAL_SECONDS = 24
LEARNT_FITNESS = 40  # a run that only stalls or brakes stays under 5
# In the playground a wall at the very end of a sensor's range reads about 3,700, as if it were
# 40 mm away. The guard would brake for that in every trial.
UNGUARDED = "--set", "task.guard_mm=0", "--set", "task.reward={salomon=1}"
OUR_PORT = 33334

THYMIODIRECT = f"""
import os, time, thymiodirect
thymio = thymiodirect.Thymio(use_tcp=True, host="127.0.0.1", tcp_port={OUR_PORT})
thymio.connect()
robot = thymio[thymio.first_node()]
robot["motor.left.target"] = robot["motor.right.target"] = 300
time.sleep(8)
print(robot["motor.left.speed"], max(robot["prox.horizontal"]), flush=True)
robot["motor.left.target"] = robot["motor.right.target"] = 0
time.sleep(0.5)
os._exit(0)
"""
# It drives at the speed that event 0 gives.
OBEDIENT = """<!DOCTYPE aesl-source><network><event size="1" name="go"/>
<node nodeId="1" name="thymio-II">onevent go
motor.left.target = event.args[0]
motor.right.target = -event.args[0]
</node></network>"""


def command(folder, *words, program=KHEVO, seconds=None):
    """What it printed. Raises CalledProcessError."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    words = [program, *map(str, words)]
    return subprocess.run(
        words, cwd=folder, check=True, text=True, timeout=seconds, **options
    ).stdout


def load_program(path, port, seconds=3):
    with aseba_loader(path, port):
        time.sleep(seconds)


def verdict(trail, spans, champion):
    speeds, clean = np.array([trail.judge(*span) for span in spans]).T
    terminals, robot = champion.experiment.terminals, champion.experiment.robot
    share = speeds.mean() / (terminals.top_speed * robot.speed_unit_mm_s)
    seen = f"{share:.0%} of top speed, and {clean.sum():.0f} of {len(spans)} trials without contact"
    return share > SPEED_SHARE and clean.mean() >= CLEAN_SHARE, seen


async def timed_trials(champion, port, count):
    spans, network, weights = [], champion.network, champion.weights

    def new_controller():  # as a trial begins, or begins again
        nonlocal began
        began = time.monotonic()
        return Brain(network, weights).think

    async with connect(port) as robot:
        rig, began = Rig(robot, champion.experiment, Attendant(lambda _: None)), 0
        for key in range(count):
            await rig.reset()
            await rig.trial(new_controller, rig.rules(), key)
            spans.append((began, time.monotonic()))
    return spans


async def seconds_to_stop(port, trail):
    """From the link's loss, with no word of goodbye, to the last movement."""
    connection = connect(port, guarded=False)
    robot = await connection.__aenter__()
    await robot.set_speeds(200, -200)
    await asyncio.sleep(1)
    robot._wire.transport.abort()
    lost = time.monotonic()
    await asyncio.sleep(2)
    times, _, headings = trail.between(lost - 0.5, lost + 2)
    await connection.__aexit__(None, None, None)
    return times[1:][abs(np.diff(headings)) > 1e-3].max() - lost


def robot_checks(name, end, folder, options):
    arena = experiment({"robot.profile": name}, "twin").arena
    with end(arena, folder) as (port, trail):
        if "probe" in options.steps:
            said = command(folder, "probe", "--port", port, "--once")
            yield "holds the 100 ms" in said, "probe: " + " ".join(said.split())
        if "twin" in options.steps:
            command(folder, "twin", "--port", port, "--seed", 1, "--out", "twin.khevo")
            champion = open_champion(folder / "twin.khevo")
            spans = asyncio.run(timed_trials(champion, port, options.trials))
            held, seen = verdict(trail, spans, champion)
            yield held, f"the twin's champion: {seen}"
        if "evolve" in options.steps:
            minutes = f"stop.robot_minutes={options.minutes}"
            words = "--seed", 1, "--set", minutes, "--set", "robot_retest_trials=0"
            more = UNGUARDED if name == "thymio" else ()
            command(folder, "evolve", "--port", port, "--out", "evolve.khevo", *words, *more)
            with khevo.Run(folder / "evolve.khevo") as run:
                latest, trials = run.latest(), len(list(run.robot_trials()))
                redone = sum("runs again" in text for _, _, text in run.events())
            seen = f"{latest.robot_seconds / 60:.1f} minutes, {trials} trials, {redone} redone"
            held = latest.robot_seconds >= 60 * options.minutes and latest.best > LEARNT_FITNESS
            yield held, f"evolve: {seen}, and a last best of {latest.best:.0f}"
        if name == "thymio" and "watchdog" in options.steps:
            seconds = asyncio.run(seconds_to_stop(port, trail))
            yield 0 < seconds < STOPPING_SECONDS, f"stopped {seconds:.2f} s after the link's loss"
        if name == "thymio" and "export" in options.steps:
            if not (folder / "twin.khevo").exists():
                words = "--seed", 1, "--set", "robot.profile=thymio", "--out", "twin.khevo"
                command(folder, "evolve", "twin", *words)
            command(folder, "export", "twin.khevo", "--format", "aseba", "--out", "twin.aesl")
            load_program(folder / "twin.aesl", ends.PLAYGROUND_PORT)
            began = time.monotonic()
            time.sleep(TRIAL_SECONDS)
            champion = open_champion(folder / "twin.khevo")
            held, seen = verdict(trail, [(began, time.monotonic())], champion)
            yield held, f"the exported program, with no host: {seen}"
        np.save(folder / "trail.npy", trail.rows)


async def left_speed():
    """Without khevo's driver, which would stop the robot first."""
    from khevo.protocol.aseba import Kind, find_frames, from_host

    reader, writer = await asyncio.open_connection("127.0.0.1", OUR_PORT)
    writer.write(from_host(Kind.GET_VARIABLES, 1, 92, 1))
    [frame] = find_frames(await reader.readexactly(10))
    writer.close()
    return frame.words[1]


def client_checks(folder: Path):
    """Other people's programs, against khevo's simulated Thymio."""
    with started("sim", "--set", "robot.profile=thymio", "--tcp", OUR_PORT):
        wait_until(lambda: ends.listens(OUR_PORT))
        said = command(folder, "-c", THYMIODIRECT, program=sys.executable, seconds=30)
        speed, nearest = map(int, said.split())
        yield speed > 200 and nearest > 3000, f"thymiodirect drove it to a wall, reading {nearest}"

        (folder / "obedient.aesl").write_text(OBEDIENT)
        load_program(folder / "obedient.aesl", OUR_PORT)
        target = f"tcp:127.0.0.1;{OUR_PORT}"
        command(folder, "-t", target, "usermsg", 0, 150, program="asebacmd", seconds=30)
        time.sleep(1)
        speed = asyncio.run(left_speed())
        yield 140 < speed < 160, f"asebacmd asked a program on it for 150, and got {speed}"


ALL = {
    "epuck": lambda *rest: robot_checks("epuck", ends.enki_epuck, *rest),
    "thymio": lambda *rest: robot_checks("thymio", ends.playground, *rest),
    "clients": lambda folder, _: client_checks(folder),
}


def run(name, folder, options):
    all_held = True
    try:
        for held, seen in ALL[name](folder, options):
            print("ok  " if held else "FAIL", f"{name}: {seen}", flush=True)
            all_held &= bool(held)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        print("FAIL", f"{name}: {' '.join(error.cmd)}\n{error.output}", flush=True)
        return False
    return all_held
