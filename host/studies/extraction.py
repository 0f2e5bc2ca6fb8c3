"""Between a study's records and run files."""

from pathlib import Path

from msgspec.structs import replace

from ..base.errors import InputError
from ..base.text import suggestion
from ..experiments import Experiment
from ..runs import RUN, Run, Status
from ..runs.champions import Champion
from ..runs.evolution import Generation
from ..runs.recorder import write_champions, write_history, write_retest
from ..storage.database import write_errors
from ..tasks.retest import Retest
from .plan import Condition
from .results import Result, RunRecord, record_run, result_of
from .store import Study
from .work import seeded


def find_condition(study: Study, reference: str | None) -> int:
    """By its title, or its number in the summary."""
    titles = [condition.title for condition in study.plan.conditions]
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
    facts = {"experiment": experiment, "port": study.port, "versions": study.versions}
    connection = RUN.create(path, facts, Status(phase="finished"))
    results = {result.generation: result for result in record.results}
    with write_errors(path), connection:
        write_history(connection, record.history)
        write_champions(connection, [(number, r.weights) for number, r in results.items()])
        for number, r in results.items():
            if r.retested is not None:
                named = {"success": r.success, "laps": r.laps}
                measures = {name: value for name, value in named.items() if value is not None}
                retest = Retest(r.trials, r.retested, r.low, r.high, measures, study.port)
                write_retest(connection, number, retest)
    connection.close()


def record_of(run: Run, condition: Condition) -> RunRecord:
    """A tethered run's record. Only its last champion was re-tested, since that takes the robot."""
    last = run.latest()

    def measure(budget: int, latest: Generation) -> Result:
        retest = next(reversed(run.retests()), None) if latest == last else None
        weights = run.kept_champion(latest.generation)[1]
        return result_of(budget, latest, weights, retest, run.experiment)

    record = record_run(run.history(), condition.budgets, measure)
    return record._replace(start_from=run.experiment.start_from)
