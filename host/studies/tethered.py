"""A study on one robot. Each run has a run file of its own, and so resumes at its last trial."""

from collections.abc import Callable
from pathlib import Path

from ..base.errors import InputError
from ..base.files import file_errors
from ..runs import SUFFIX, Run
from ..runs.evolution import Evolution, Generation, share_done
from ..runs.run_format import keeps_champion
from ..runs.session import Session, begin, reopen
from .plan import Condition, Plan
from .results import Result, RunRecord, result_of
from .store import Study, StudyRecorder
from .work import Functions, full_experiment


def run_path(study: Study, condition: int, seed: int) -> Path:
    return Path(f"{study.path.with_suffix('')}-runs", f"{condition + 1}-{seed}{SUFFIX}")


def refuse_on_a_port(plan: Plan) -> None:
    """What no robot could do."""
    for condition in plan.conditions:
        condition.experiment.for_a_port()
        if condition.twin or condition.robot_tolerance:
            raise InputError(f"{condition.title}: twin and robot_tolerance are for offline studies")


def seconds_to_go(study: Study) -> float:
    from ..tether import expected_seconds

    each = [expected_seconds(Evolution(c.experiment)) for c in study.plan.conditions]
    return sum(each[number] for number, _ in study.pending())


def run_in_turn(
    study: Study,
    recorder: StudyRecorder,
    functions: Functions,
    carry_out: Callable[[Session], object],
) -> None:
    """Do the runs that the study lacks, until someone stops one."""
    cable_turns = 0.0
    for number, seed in study.pending():
        condition, path = study.plan.conditions[number], run_path(study, number, seed)
        experiment = full_experiment(condition, seed, functions).for_a_port()
        if path.exists():
            with Run(path) as run:
                if run.experiment != experiment:
                    raise InputError(f"{path} belongs to another study; move it away")
                session = reopen(run, experiment, study.port)
        else:
            with file_errors(path.parent, "make"):
                path.parent.mkdir(exist_ok=True)
            session = begin(experiment, path, study.port)
            session.cable_turns = cable_turns
        fitness = session.simulation.user_fitness
        if fitness and fitness.digest != functions[fitness.reference].digest:
            raise InputError(f"{fitness.reference} has changed during the study; put it back")
        carry_out(session)
        with Run(path) as run:
            if (status := run.status()).phase != "finished":
                return
            cable_turns = status.telemetry.cable_turns if status.telemetry else 0.0
            recorder.add_run(number, seed, _record_of(run, condition, session))
    recorder.set_phase("finished")


def _record_of(run: Run, condition: Condition, session: Session) -> RunRecord:
    """Only the last champion was re-tested, since that takes the robot."""
    generations, results = list(run.history()), list[Result]()
    for number, budget in enumerate(condition.budgets):
        latest: Generation = next(each for each in generations if share_done(budget, each) >= 1)
        retest = next(reversed(run.retests()), None) if latest is generations[-1] else None
        weights = run.kept_champion(latest.generation)[1]
        results.append(
            result_of(number, latest, weights, retest, run.experiment, session.simulation)
        )
    at_budgets = {result.generation for result in results}
    history = [g for g in generations if g.generation in at_budgets or keeps_champion(g.generation)]
    return RunRecord(history, results, run.experiment.start_from)
