"""Studies on a real Dask scheduler and workers, all on the loopback address."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from test_studies import OWN, done, results, slow_study  # noqa: F401

from khevo import study
from support import run_khevo, started, wait_until

DASK = str(Path(sys.executable).parent / "dask")
ON_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Cluster(ExitStack):
    def start(self):
        self.scheduler = self._dask("scheduler", "--port", 0, "--scheduler-file", "at.json")
        wait_until(lambda: Path("at.json").exists() and Path("at.json").read_text().endswith("}"))
        self.address = json.loads(Path("at.json").read_text())["address"]

    def add_worker(self, *words):
        return self._dask("worker", self.address, "--nthreads", 1, "--no-nanny", *words)

    def _dask(self, *words):
        log = self.enter_context(Path("dask.log").open("a"))  # noqa: SIM115
        return self.enter_context(started(*words, *ON_LOOPBACK, program=DASK, stderr=log))


@pytest.fixture
def cluster():
    with Cluster() as dask:
        dask.start()
        yield dask


def test_a_cluster_that_loses_a_worker_gives_the_local_result(cluster, slow_study):  # noqa: F811
    doomed, _ = cluster.add_worker(), cluster.add_worker()
    with started("study", "s.toml", "--scheduler", cluster.address, "--seeds", 10) as process:
        wait_until(lambda: Path("log").exists() and str(doomed.pid) in Path("log").read_text())
        doomed.kill()
        assert done("s.study") < 40
        assert process.wait() == 0
    run_khevo("study", "s.toml", "--seeds", 10, "--out", "local")
    assert results("s.study") == results("local")


def test_a_worker_keeps_no_module_from_the_last_study_and_a_lost_scheduler_is_named(cluster):
    cluster.add_worker()
    Path("mine.py").write_text("import scale\ndef f(t):\n    return 0 * t.steps + scale.FACTOR")
    for factor in (1, 9):
        Path("scale.py").write_text(f"FACTOR = {factor}")
        with study(OWN, out=f"{factor}.study", scheduler=cluster.address) as finished:
            assert finished.measures(0)["retested"].tolist() == [factor] * 2

    words = "study", "salomon", "--scheduler", cluster.address
    with started(*words, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: done("salomon.study"))
        cluster.scheduler.kill()
        said = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in said
    assert "lost the Dask scheduler" in said and "goes on" in said


def test_a_worker_without_this_khevo_stops_the_study(cluster):
    Path("s.toml").write_text("seeds = 2\nbudgets.generations = [1]")
    for preload, words in {
        "import sys; sys.modules['khevo'] = None": "install khevo",
        "import khevo; khevo.__version__ = '9'": "has khevo 9",
    }.items():
        worker = cluster.add_worker("--preload", preload)
        said = run_khevo("study", "s.toml", "--scheduler", cluster.address, status=2, timeout=60)
        assert words in said.stderr and os.uname().nodename in said.stderr and not done("s.study")
        worker.kill()
