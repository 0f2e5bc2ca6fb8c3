"""Take one run out of a study."""

import sqlite3
from pathlib import Path

from msgspec.structs import replace

from ..base.errors import InputError
from ..base.text import suggestion
from ..experiments import Experiment
from ..runs import RUN, Status
from ..runs.champions import Champion
from ..runs.recorder import write_champions, write_history, write_retest
from .plan import Condition
from .results import RunRecord
from .store import Study
from .work import seeded


def find_condition(study: Study, reference: str | int | None) -> int:
    """By its title, its number in the summary as text, or its place from 0 as a number."""
    titles = [condition.title for condition in study.plan.conditions]
    if not isinstance(reference, str | None):
        if reference not in range(len(titles)):
            raise InputError(f"{study.path} has conditions 0 to {len(titles) - 1}, not {reference}")
        return int(reference)
    if reference in titles:
        return titles.index(reference)
    if reference is None and len(titles) == 1:
        return 0
    if reference and reference in map(str, range(1, len(titles) + 1)):
        return int(reference) - 1
    raise InputError(
        f"give --condition, as a number from 1 to {len(titles)} or as a label. "
        + suggestion(reference or "", titles)
    )


def experiment_of(condition: Condition, seed: int, record: RunRecord) -> Experiment:
    return replace(seeded(condition, seed), start_from=record.start_from)


def champion_in(study: Study, condition: int, seed: int) -> Champion:
    record = study.record(condition, seed)
    experiment = experiment_of(study.plan.conditions[condition], seed, record)
    return Champion(experiment, record.results[-1].weights, record.results[-1].generation)


def extract(study: Study, condition: int, seed: int, path: Path) -> None:
    """Write one run as a run file, with its thinned history and its champion at each budget."""
    record = study.record(condition, seed)
    experiment = experiment_of(study.plan.conditions[condition], seed, record)
    facts = {
        "experiment": experiment,
        "port": study.port,
        "versions": study.versions,
        "code_digest": study.code_digests.get(experiment.task.fitness or ""),
    }
    results = {result.generation: result for result in record.results}

    def fill(connection: sqlite3.Connection) -> None:
        write_history(connection, record.history)
        write_champions(connection, [(number, r.weights) for number, r in results.items()])
        for number, result in results.items():
            if retest := result.retest(study.port):
                write_retest(connection, number, retest)

    RUN.create(path, facts, Status(phase="finished"), fill).close()
