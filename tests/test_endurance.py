"""The short form of the endurance run in benchmarks/tether.py."""

from pathlib import Path

from bench import every_robot
from soak import soak


@every_robot
def test_a_run_outlasts_every_mishap_and_scores_only_clean_trials(kind):
    cable, _, witness = soak(
        Path("run"), 20, chance=0.0005, steps=60, mishap_minutes=0.7, kind=kind
    )
    assert len(cable.faults_acted) == 6 + 8 and min(cable.faults_acted.values()) >= 3
    assert witness.checked_trials > 100
