"""Evolution and re-tests on a robot. Each trial is on disk before the next begins."""

import asyncio
from collections.abc import Iterable

import numpy as np

from ..base.streams import RETEST_GENERATION
from ..controllers import Weights
from ..experiments import Experiment
from ..runs import Recorder, RobotTrial, Run
from ..runs.session import Session
from ..tasks import Outcome, UserFitness
from ..tasks.khepera import noise_key
from ..tasks.retest import Retest, summarise
from .estimate import expected_seconds
from .rig import Rig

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
        self._recorded = {trial[:3]: trial for trial in recorded}

    async def evaluate(self, weights: Weights, generation: int) -> Outcome:
        fitness = np.empty((len(weights), self.rig.task.trials))
        steps, robot_seconds, telemetry = 0, 0.0, self.rig.telemetry
        telemetry.unsaved_seconds = 0
        for done, (individual, trial) in enumerate(np.ndindex(fitness.shape)):
            telemetry.activity = f"generation {generation}, trial {done + 1} of {fitness.size}"
            result = await self.trial((generation, individual, trial), weights[individual])
            fitness[individual, trial] = result.fitness
            steps += int(result.trace.steps[0])
            telemetry.unsaved_seconds = robot_seconds = robot_seconds + result.robot_seconds
        telemetry.unsaved_seconds = 0
        return Outcome(fitness.mean(axis=1), steps, robot_seconds)

    async def retest(self, weights: Weights, trials: int, generation: int = 0) -> Retest:
        """`generation` is the champion's, and keeps its trials apart from other champions'."""
        scores = []
        for trial in range(trials):
            self.rig.telemetry.activity = f"re-test, trial {trial + 1} of {trials}"
            scores.append(
                (await self.trial((RETEST_GENERATION, generation, trial), weights)).fitness
            )
        return summarise(np.array(scores), port=self.rig.robot.port)

    async def trial(self, number: TrialNumber, weights: Weights) -> RobotTrial:
        result = self._recorded.pop(number, None)
        if result is None or not np.array_equal(result.weights, weights):
            result = await self._run(number, weights)
        if result.fitness is None and self._user_fitness:
            result = result._replace(fitness=float(self._user_fitness(result.trace)[0]))
            await self._save(result)
        return result

    async def _run(self, number: TrialNumber, weights: Weights) -> RobotTrial:
        rig, experiment, (generation, individual, trial) = self.rig, self._experiment, number
        key = noise_key(experiment.seed, generation, trial, individual)
        began_seconds, tainted = rig.robot_seconds, True

        def discard() -> None:
            nonlocal tainted
            if self._recorder and not tainted:
                self._recorder.drop_trial(result)
            tainted = True

        while tainted:  # a motor that fails its check may have failed during the trial
            fitness, trace = await rig.trial(
                experiment.network, weights, rig.task.rules(generation), key
            )
            score = None if self._user_fitness else fitness
            result = RobotTrial(*number, score, rig.robot_seconds - began_seconds, weights, trace)
            await self._save(result)
            tainted = False
            await rig.reset(motors_failed=discard)
        result = result._replace(robot_seconds=rig.robot_seconds - began_seconds)
        await self._save(result)
        return result

    async def _save(self, trial: RobotTrial) -> None:
        if self._recorder:
            self._recorder.add_trial(trial)
            await asyncio.to_thread(self._recorder.flush)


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
    await rig.prepare()
    while not evolution.finished:
        evolution.tell(await evaluator.evaluate(evolution.ask(), evolution.generation))
        recorder.add_generation(evolution.checkpoint({}))
        rig.telemetry.expected_seconds = expected_seconds(evolution)
        if rig.attendant.wants_stop and not evolution.finished:
            return
    if (trials := session.experiment.robot_retest_trials) and not retested:
        generation = evolution.latest.generation
        recorder.add_retest(
            generation, await evaluator.retest(evolution.champion, trials, generation)
        )
    recorder.set_phase("finished")
