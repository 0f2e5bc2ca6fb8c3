import os
from typing import NamedTuple

import hypothesis
import pytest

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command sets it
os.environ.pop("FORCE_COLOR", None)

from khevo.host.cli import main
from support import RobotOnPty

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


class Said(NamedTuple):
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfd):
    """The command, in this process, which spares its start-up."""

    def run(*words, status=0):
        capfd.readouterr()
        returned = main([str(word) for word in words])
        said = Said(*capfd.readouterr())
        assert returned == status, said.err
        return said

    return run


@pytest.fixture
def robot():
    with RobotOnPty() as served:
        yield served
