"""The computer around a run: its standard streams, its keys and its sleep."""

import asyncio
import os
import subprocess
from pathlib import Path

import pytest

import khevo
from khevo.host.base import keyboard
from khevo.host.tether import Attendant, staying_awake
from khevo.sim.virtual_time import run_in_virtual_time
from support import KHEVO, json_lines


def in_a_shell(command):
    return subprocess.run(f"{KHEVO} {command}", shell=True, capture_output=True, text=True)


@pytest.mark.parametrize(
    "command",
    [
        "init >/dev/full",
        "--help >/dev/full",
        "evolve --json --generations 2 >/dev/full",
        "init >&-",
    ],
)
def test_a_full_or_closed_standard_output_gets_one_message(command):
    done = in_a_shell(command)
    assert done.returncode == 1 and "Traceback" not in done.stderr and "ignored" not in done.stderr
    assert done.stderr.count("cannot write to standard output") == 1


@pytest.mark.parametrize("streams", ["2>/dev/full", "2>&- <&-"])
def test_a_full_or_closed_log_ends_no_run(streams):
    done = in_a_shell(f"evolve --json --generations 2 --out run {streams}")
    assert done.returncode == 0 and len(json_lines(done.stdout)) == 2
    assert khevo.Run("run").status().phase == "finished"


@pytest.mark.parametrize(
    ("refused", "reason", "warning"),
    [
        ("nothing", "", ""),
        ("lid", "Access denied", "Closing the lid"),
        ("sleep", "Access denied", "may not keep this computer awake"),
        ("idle", "Access denied", "may not keep this computer awake"),
        ("idle", "Failed to connect to bus", ""),
    ],
)
def test_a_refusal_to_stay_awake_is_reported(monkeypatch, capsys, refused, reason, warning):
    inhibitor = Path("systemd-inhibit")
    inhibitor.write_text(
        f'#!/bin/sh\ncase "$*" in *{refused}*) echo {reason} >&2; exit 1;; esac\n'
        'echo "$*" > granted; exec cat\n'
    )
    inhibitor.chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    with staying_awake():
        said = capsys.readouterr().err
    assert warning in said and bool(warning) == bool(said)
    assert refused != "nothing" or "handle-lid-switch" in Path("granted").read_text()


@pytest.mark.parametrize(
    ("typed", "key"), [("\xe0P", "-"), ("\0P", "-"), ("\0R", None), ("p", "p")]
)
def test_a_special_key_on_windows_is_never_taken_for_a_letter(typed, key):
    assert keyboard.windows_key(iter(typed).__next__) == key


def test_a_piped_windows_line_end_is_one_enter():
    async def wait_twice():
        attendant = Attendant(print)
        for key in ("\r", "\n", ""):
            asyncio.get_running_loop().call_later(1, attendant.press, key)
        await attendant.wait("first")
        with pytest.raises(khevo.KhevoError, match="input has ended"):
            await attendant.wait("second")

    run_in_virtual_time(wait_twice())
