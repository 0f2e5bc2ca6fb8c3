"""Every way that a file can fail a run, and what is then said of it."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

import khevo
from khevo.host.base.files import read_text, write_new
from khevo.host.base.shutdown import Shutdown
from khevo.host.storage import database, writer
from khevo.host.storage.database import FileKind, Reader
from khevo.host.storage.writer import Writer
from support import started, wait_until

NOTES = FileKind("notes file", b"TEST", 1, {"notes": "number INTEGER PRIMARY KEY, text TEXT"})


class Notes(Reader):
    KIND = NOTES

    def numbers(self):
        return [number for (number,) in self._query("SELECT number FROM notes")]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    for name in ("LOCK_SECONDS", "QUIET_SECONDS", "FLUSH_SECONDS"):
        monkeypatch.setattr(writer, name, 0.05, raising=False)


def writing(path="notes", port=None, new=True):
    return Writer(NOTES, Path(path), {"port": port}, new, 0)


def note(notes, number, text=""):
    notes.queue("INSERT INTO notes VALUES (?, ?)", number, text)


def numbers(path="notes"):
    with Notes(path) as notes:
        return notes.numbers()


@pytest.fixture
def run_file():
    with khevo.evolve("salomon-constrained", {"stop.generations": 2}, seed=1, out="run") as run:
        return run.path


@pytest.mark.parametrize(
    "sql", ["BEGIN; SELECT * FROM status", "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"]
)
def test_a_lock_is_waited_out_and_shown(sql, capsys):
    with writing() as notes, Notes("notes") as display:
        with closing(sqlite3.connect("notes")) as outsider:
            outsider.executescript(sql)
            note(notes, 1)
            wait_until(lambda: "locked" in capsys.readouterr().err)
            wait_until(lambda: display.status().phase == "paused")
        note(notes, 2)
    assert notes.saved and numbers() == [1, 2]


def test_a_signal_ends_the_wait_and_nothing_is_called_saved():
    with pytest.raises(khevo.KhevoError, match="locked") as caught, Shutdown() as shutdown:  # noqa: SIM117
        with writing() as notes:
            outsider = sqlite3.connect("notes")
            outsider.execute("BEGIN IMMEDIATE")
            note(notes, 1)
            threading.Timer(0.2, shutdown.request, [signal.SIGINT]).start()
            notes.flush()
    outsider.close()
    assert not notes.saved and "room" not in str(caught.value)


def fill_disk(notes, full):
    with notes._file_lock:
        notes._connection.execute(f"PRAGMA max_page_count = {1 if full else 10**6}")


def test_a_full_disk_is_waited_out_on_a_port_and_ends_offline_work():
    with writing(port="robot") as notes, Notes("notes") as display:
        fill_disk(notes, True)
        note(notes, 1, "long" * 9999)
        wait_until(lambda: "the disk is full" in display.status().message)
        note(notes, 2)
        fill_disk(notes, False)
    assert numbers() == [1, 2]
    with pytest.raises(khevo.KhevoError, match="Make room"), writing("offline") as notes:
        fill_disk(notes, True)
        note(notes, 1, "long" * 9999)
    assert not notes.saved


def test_an_error_in_the_writers_thread_ends_the_work():
    with pytest.raises(khevo.KhevoError, match="ZeroDivisionError"), writing() as notes:
        notes.queue_change(lambda _: 1 / 0)
        wait_until(lambda: not notes._thread.is_alive())
        notes.set_phase("finished")
    with Notes("notes") as file:
        assert not notes.saved and file.status().phase == "failed"


def swap_for_a_copy(path):
    shutil.copy(path, "copy")
    Path("copy").replace(path)


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.rename("moved"), swap_for_a_copy])
def test_a_file_that_is_deleted_or_moved_is_put_back_whole(lose):
    with writing() as notes, Notes("notes") as display:
        note(notes, 1)
        notes.flush()
        with notes._file_lock:
            lose(Path("notes"))
        note(notes, 2)
        notes.flush()
        assert display.numbers() == [1, 2]
    assert notes.saved and numbers() == [1, 2]


@pytest.mark.parametrize("lose", ["name", "folder"])
def test_a_file_that_cannot_go_back_is_saved_under_another_name(lose):
    Path("folder").mkdir()
    with pytest.raises(khevo.KhevoError, match=r"saved as .*notes-rescued"):  # noqa: SIM117
        with writing("folder/notes") as notes:
            note(notes, 1)
            notes.flush()
            with notes._file_lock:
                shutil.rmtree("folder")
                if lose == "name":
                    Path("folder").mkdir()
                    Path("folder/notes").write_text("my thesis")
            note(notes, 2)
    assert numbers(notes.path) == [1, 2]
    assert lose == "folder" or Path("folder/notes").read_text() == "my thesis"


@pytest.mark.parametrize("with_what", ["nothing", "text", "an older copy"])
def test_a_file_that_is_overwritten_is_not_called_saved(with_what):
    with pytest.raises(khevo.KhevoError, match="overwritten"), writing() as notes:
        with notes._file_lock:
            contents = {"nothing": b"", "text": b"x" * 9999}
            content = contents.get(with_what, Path("notes").read_bytes())
        note(notes, 1)
        notes.flush()
        with notes._file_lock:
            Path("notes").write_bytes(content)
    assert not notes.saved


def test_opening_a_file_keeps_this_processs_locks(run_file):
    take = "import sqlite3; sqlite3.connect('run', timeout=0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite3.connect("run")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        khevo.Run("run").close()
        assert b"locked" in subprocess.run([sys.executable, "-c", take], capture_output=True).stderr


KILLED_MIDWAY = """
import os, pathlib
from khevo.host.base.files import new_text_file
from khevo.host.storage.database import FileKind
class Facts(dict):
    def items(self):
        os.kill(os.getpid(), 9)
{}
"""


@pytest.mark.parametrize(
    "make",
    [
        "with new_text_file(pathlib.Path('out')) as f: f.write('half' * 9999); Facts().items()",
        "FileKind('file', b'TEST', 1, {}).create(pathlib.Path('out'), Facts(), None)",
    ],
)
def test_a_kill_leaves_no_half_file(make):
    with started("-c", KILLED_MIDWAY.format(make), program=sys.executable) as process:
        assert process.wait() == -signal.SIGKILL
    assert not Path("out").exists()


def test_a_new_file_replaces_none_with_or_without_links(monkeypatch):
    def no_links(*_):
        raise PermissionError

    for name, link in (("a", os.link), ("b", no_links)):
        monkeypatch.setattr(os, "link", link)
        write_new(Path(name), "first")
        with pytest.raises(khevo.InputError, match="already exists"):
            write_new(Path(name), "second")
    assert {path.name: path.read_text() for path in Path().iterdir()} == dict.fromkeys(
        "ab", "first"
    )


def crash_in_mid_write(path):
    program = f"""
import os, sqlite3
connection = sqlite3.connect("{path}")
connection.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE facts SET json = zeroblob(999999)")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert Path(f"{path}-journal").exists()


def test_a_deleted_files_journal_does_not_spoil_the_next_of_its_name(run_file):
    crash_in_mid_write(run_file)
    run_file.unlink()
    with writing(run_file) as notes:
        note(notes, 1)
    assert numbers(run_file) == [1]


@contextmanager
def read_only_copies():
    """In a folder that this process may not write to, even if it is root's."""
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        for path in Path().iterdir():
            Path(shutil.copy(path, folder)).chmod(0o444)
        Path(folder).chmod(0o555)
        os.seteuid(user or 65534)
        try:
            yield Path(folder)
        finally:
            os.seteuid(user)


def test_a_crashed_write_that_may_not_be_undone_is_not_called_damage(run_file):
    crash_in_mid_write(run_file)
    with read_only_copies() as folder, pytest.raises(khevo.InputError, match="copy both files"):
        khevo.Run(folder / "run")
    assert khevo.Run(run_file).latest().generation == 2


def test_a_read_only_file_can_be_read_and_says_why_it_cannot_go_on():
    with writing() as notes:
        note(notes, 1)
    with read_only_copies() as folder:
        assert numbers(folder / "notes") == [1]
        with pytest.raises(khevo.KhevoError, match="Allow writing"):
            writing(folder / "notes", new=False)


@pytest.mark.parametrize(
    "change", ["'$.task.novelty', 1", "'$.novelty', 1", "'$.algorithm.name', 'novelty'"]
)
def test_an_unknown_setting_is_put_down_to_a_newer_khevo(cli, run_file, change):
    with closing(sqlite3.connect(run_file)) as connection, connection:
        sql = f"UPDATE facts SET json = json_set(json, {change}) WHERE name = 'experiment'"
        connection.execute(sql)
    said = cli("show", run_file, status=2).err
    assert "newer khevo" in said and "novelty" in said and "damaged" not in said


def test_a_locked_or_closed_file_is_not_called_damaged_or_full(cli, run_file):
    with closing(sqlite3.connect(run_file)) as outsider:
        outsider.execute("BEGIN IMMEDIATE")
        said = cli("resume", run_file, "--generations", 3, status=1).err
    assert "locked" in said and "room" not in said
    with khevo.Run(run_file) as run:
        pass
    with pytest.raises(khevo.InputError, match="has been closed"):
        run.latest()


def test_a_binary_file_is_named_where_text_is_wanted(run_file):
    Path("sheet").write_bytes(b"PK\3\4\xff")
    Path("other").write_bytes(b"\0\1\2")
    for name, kind in (("run", "khevo resume"), ("sheet", "zip"), ("other", "binary")):
        with pytest.raises(khevo.InputError, match=kind):
            read_text(Path(name))


def test_any_path_becomes_a_uri_that_sqlite_takes():
    assert database.file_uri(PureWindowsPath(r"\\lab\runs\a b")) == "file:////lab/runs/a%20b"
    assert database.file_uri(PureWindowsPath(r"C:\runs\a")) == "file:///C:/runs/a"
    assert database.file_uri(PurePosixPath("/a?b#c")) == "file:///a%3Fb%23c"
    for name in ("50% ?#é", os.fsdecode(b"\xff")):
        with writing(name) as notes:
            note(notes, 1)
        assert numbers(name) == [1]
