"""Begin a study file, or go on with one: only with the settings and the code that began it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ..base.errors import InputError
from ..base.text import say
from ..experiments import Stop
from ..experiments.objections import refuse_evolution
from ..runs import Run
from ..runs.evolution import Evolution
from ..runs.same_code import agree as agree
from ..tasks.user_fitness import FAILED
from .extraction import experiment_of
from .plan import Plan
from .store import Study, StudyRecorder
from .tethered import run_path
from .work import Functions, full_experiment

RUNS_CHECKED = 3  # of each condition, for whether mended code still gives their scores


def load_functions(plan: Plan, port: str | None) -> Functions:
    """Run the users' fitness files, and so refuse now what would fail in every run."""
    functions: Functions = {}
    checked = set()
    for condition in plan.conditions:
        for key, stage in condition.stages.items():
            wired = key == "twin" or (key == "experiment" and bool(port))
            refuse_evolution(stage, on_a_port=key == "experiment" and bool(port))
            if (reference := stage.task.fitness) and (reference, wired) not in checked:
                checked.add((reference, wired))
                if fitness := stage.load_fitness(on_a_port=wired):
                    functions[reference] = fitness
    return functions


def plan_to_run(path: Path, plan: Plan, port: str | None, seeds: int | None) -> Plan:
    """`plan`, joined with the one that `path` may hold. `seeds` is how many in all."""
    if not path.exists():
        return replace(plan, seeds=seeds or plan.seeds)
    with Study(path) as study:
        if bool(port) != bool(study.port):
            where = f"on a port; add --port {study.port}" if study.port else "offline"
            raise InputError(f"{path} holds a study that runs {where}")
        joined = study.plan.joined(plan, path)
        numbers = range(len(study.plan.conditions))
        last = max((seed for n in numbers for seed in study.finished_seeds(n)[-1:]), default=0)
    if seeds and last >= joined.first_seed + seeds:
        raise InputError(f"--seeds {seeds}: {path} has reached seed {last}; give another --out")
    stored = {condition.title: condition.stages for condition in joined.conditions}
    for condition in plan.conditions:
        if condition.stages != stored[condition.title]:
            say(f"{condition.title} goes on as khevo 0.1 began it: `set` skips `after` and `twin`.")
    return replace(joined, seeds=seeds or joined.seeds)


def open_recorder(path: Path, plan: Plan, port: str | None, functions: Functions) -> StudyRecorder:
    """Failed runs will be tried again."""
    digests = {fitness.reference: fitness.digest for fitness in functions.values()}
    if not path.exists():
        return StudyRecorder(path, plan, port, digests, 0, new=True)
    with Study(path) as study:
        _require_same_code(study, functions)
        recorder = StudyRecorder(path, plan, port, digests, study.done_count(), new=False)
    recorder.forget_failures()
    return recorder


def _require_same_code(study: Study, functions: Functions) -> None:
    """Code that failed may be mended, if it still gives the finished runs their scores."""
    recorded = study.code_digests
    failed = bool(study.failures()) or study.status().message.startswith(FAILED)
    for number, condition in enumerate(study.plan.conditions):
        references = filter(None, (stage.task.fitness for stage in condition.stages.values()))
        changed = [each for each in references if functions[each].digest != recorded.get(each)]
        if not changed:
            continue
        for seed in study.finished_seeds(number)[:RUNS_CHECKED]:
            if changed[0] in recorded and not failed:
                raise InputError(
                    f"{changed[0]} is not the code that scored {study.path}: the function, its "
                    "file or a module beside it differs. Put that code back, or give another --out."
                )
            pairs = list(_scores_then_and_now(study, number, seed, functions))
            if pairs and not agree([then for then, _ in pairs], [now for _, now in pairs]):
                raise InputError(
                    f"{changed[0]} gives seed {seed} of {condition.title!r} other scores than "
                    f"{study.path} recorded. Change only what failed, or give another --out."
                )


def _scores_then_and_now(
    study: Study, number: int, seed: int, functions: Functions
) -> Iterator[tuple[float, float]]:
    condition, record = study.plan.conditions[number], study.record(number, seed)
    experiment = experiment_of(condition, seed, record)
    fitness = functions.get(experiment.task.fitness)
    if condition.after:
        before, now = record.start_from, full_experiment(condition, seed, functions).start_from
        assert before and now
        yield from zip(before.weights, now.weights, strict=True)
    if fitness and study.port:
        with Run(run_path(study, number, seed)) as run:
            for trial in run.robot_trials():
                if trial.fitness is not None:
                    yield trial.fitness, float(fitness(trial.trace)["fitness"][0])
    elif fitness:
        simulation, last = experiment.simulation(fitness), record.results[-1]
        if last.retested is not None:
            yield last.retested, simulation.retest(last.weights, last.trials).mean
        if not condition.twin:
            evolution, first = Evolution(experiment), record.history[0]
            evolution.evolve_offline(simulation, until=Stop(generations=first.generation))
            yield first.best, evolution.latest.best
            yield first.mean, evolution.latest.mean
