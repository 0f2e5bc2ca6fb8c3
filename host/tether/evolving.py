"""Evolution and re-tests on a robot. Each trial is on disk before the next begins."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np

from ..base.errors import InputError
from ..base.streams import RETEST_GENERATION
from ..controllers import Weights
from ..controllers.policy import new_brain
from ..experiments import Experiment
from ..runs import Recorder, RobotTrial, Run
from ..runs.session import Session
from ..tasks import Measures, Outcome, Retest, UserFitness, summarise
from ..tasks.driving.simulation import DrivingSimulation, noise_key
from .estimate import expected_seconds
from .rig import Rig

TOTALS = DrivingSimulation.TOTALS
TrialNumber = tuple[int, int, int]  # generation, individual, trial


class TetheredEvaluator:
    """Trials among `recorded` are not run again."""

    def __init__(
        self,
        rig: Rig,
        experiment: Experiment,
        fitness: UserFitness | None = None,
        recorded: Iterable[RobotTrial] = (),
    ) -> None:
        self.rig, self._experiment, self._user_fitness = rig, experiment, fitness
        self._recorder = rig.attendant.recorder
        self._charged_seconds = rig.robot_seconds
        self._recorded = {trial[:3]: trial for trial in recorded}

    async def evaluate(
        self, weights: Weights, generation: int, wanted: Collection[str] = ()
    ) -> Outcome:
        shape, telemetry = (len(weights), self.rig.task.trials), self.rig.telemetry
        results: list[RobotTrial] = []
        for individual, trial in np.ndindex(shape):
            telemetry.unsaved_seconds = sum(result.robot_seconds for result in results)
            count = f"{len(results) + 1} of {shape[0] * shape[1]}"
            telemetry.activity = f"generation {generation}, trial {count}"
            results.append(await self.trial((generation, individual, trial), weights[individual]))
            if unknown := {*wanted} - _measures(results[-1:]).keys():
                raise InputError(f"a robot on a port gives no measure {unknown.pop()!r}")
        telemetry.unsaved_seconds, measures = 0, _measures(results)
        return Outcome(
            {name: values.reshape(shape).mean(axis=1) for name, values in measures.items()},
            sum(int(result.trace.steps[0]) for result in results),
            sum(result.robot_seconds for result in results),
            {name: float(measures[name].sum()) for name in TOTALS if name in measures},
        )

    async def retest(self, weights: Weights, trials: int, generation: int = 0) -> Retest:
        """`generation` is the champion's, and keeps its trials apart from other champions'."""
        results = []
        for trial in range(trials):
            self.rig.telemetry.activity = f"re-test, trial {trial + 1} of {trials}"
            results.append(await self.trial((RETEST_GENERATION, generation, trial), weights))
        measures = _measures(results)
        return summarise(
            {name: measures[name] for name in measures if name not in self.rig.task.idle_measures},
            self.rig.robot.port,
        )

    async def trial(self, number: TrialNumber, weights: Weights) -> RobotTrial:
        result = self._recorded.pop(number, None)
        if result is None or not np.array_equal(result.weights, weights):
            result = await self._run(number, weights)
        if result.fitness is None and self._user_fitness:
            scores = {name: float(v[0]) for name, v in self._user_fitness(result.trace).items()}
            fitness = scores.pop("fitness")
            result = result._replace(fitness=fitness, measures={**result.measures, **scores})
            await self._save(result)
        return result

    async def _run(self, number: TrialNumber, weights: Weights) -> RobotTrial:
        rig, experiment, (generation, individual, trial) = self.rig, self._experiment, number
        key = noise_key(experiment.seed, generation, trial, individual)
        # The first trial also bears the robot's preparation.
        began_seconds, tainted = self._charged_seconds, True

        def discard() -> None:
            nonlocal tainted
            if self._recorder and not tainted:
                self._recorder.drop_trial(result)
            tainted = True

        while tainted:  # a motor that fails its check may have failed during the trial
            measures, trace = await rig.trial(
                lambda: new_brain(experiment.network, weights), rig.rules(generation), key
            )
            measures = {name: float(value) for name, value in measures.items()}
            score = None if self._user_fitness else float(rig.task.score(measures))
            seconds = rig.robot_seconds - began_seconds
            result = RobotTrial(*number, score, seconds, weights, trace, measures)
            await self._save(result)
            tainted = False
            await rig.reset(motors_failed=discard)
        result = result._replace(robot_seconds=rig.robot_seconds - began_seconds)
        self._charged_seconds = rig.robot_seconds
        await self._save(result)
        return result

    async def _save(self, trial: RobotTrial) -> None:
        if self._recorder:
            self._recorder.add_trial(trial)
            await asyncio.to_thread(self._recorder.flush)


def _measures(results: Sequence[RobotTrial]) -> Measures:
    """Those that every trial has. One that an earlier khevo recorded has only its fitness."""
    names = [name for name in results[-1].measures if all(name in r.measures for r in results)]
    fitness = {"fitness": np.array([result.fitness for result in results])}
    return fitness | {name: np.array([r.measures[name] for r in results], float) for name in names}


class _StopAsked(Exception):
    pass


async def run_tethered(session: Session, recorder: Recorder, rig: Rig) -> None:
    """Evolve to the end, or until asked to stop; then re-test the champion on the robot."""
    evolution = session.evolution
    with Run(session.path) as run:
        recorded = [*run.robot_trials(evolution.generation), *run.robot_trials(RETEST_GENERATION)]
        retested = evolution.finished and bool(run.retests())
    evaluator = TetheredEvaluator(
        rig, session.experiment, session.simulation.user_fitness, recorded
    )
    rig.winding.turns = session.cable_turns
    rig.telemetry.expected_seconds = expected_seconds(evolution)
    await rig.prepare(evolving=not evolution.finished)

    def after_each() -> None:
        recorder.add_generation(evolution.checkpoint({}))
        rig.telemetry.expected_seconds = expected_seconds(evolution)
        if rig.attendant.wants_stop and not evolution.finished:
            raise _StopAsked

    with suppress(_StopAsked):
        await evolution.evolve(evaluator.evaluate, after_each)
        if (trials := session.experiment.robot_retest_trials) and not retested:
            generation = evolution.latest.generation
            retest = await evaluator.retest(evolution.champion, trials, generation)
            recorder.add_retest(generation, retest)
        recorder.set_phase("finished")
