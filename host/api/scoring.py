"""Re-test a champion on fresh trials."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..base.limits import MAX_RETEST_TRIALS
from ..base.shutdown import Shutdown
from ..base.text import duration
from ..runs.champions import Champion
from ..tasks.retest import Retest
from . import idle
from .arguments import Changes, Function, Reference, Wire, counted, optional_port, overlays, wire_to
from .display import Display, working
from .evolving import on_robot
from .opening import runnable_champion
from .policies import PolicySource

if TYPE_CHECKING:
    from ..tether import Rig

OFFLINE_TRIALS, ROBOT_TRIALS = 100, 5


def score(
    controller: Reference | Champion,
    changes: Changes = None,
    *,
    trials: int | None = None,
    generation: int | None = None,
    elite: Mapping[str, float] | None = None,
    team: str = "first",
    seed: int | None = None,
    fitness: Function | None = None,
    policy: PolicySource | None = None,
    port: Reference | None = None,
    baud: int | None = None,
    log_wire: Reference | None = None,
    progress: bool | Display = True,
) -> Retest:
    """A run's champion, or a controller, on fresh and full-length trials. No file changes."""
    port, wire = optional_port(port), wire_to(port, baud, log_wire)
    found = overlays(changes, seed, fitness)
    idle.refuse_in_retest(found, port)
    usual = ROBOT_TRIALS if port else OFFLINE_TRIALS
    trials = usual if trials is None else counted("trials", trials, MAX_RETEST_TRIALS)
    with working(progress) as display:
        champion = runnable_champion(controller, found, generation, elite, policy).of_team(team)
        experiment = champion.experiment
        display.announce_code(experiment)
        if port:
            return _on_a_port(champion, trials, port, wire, display)
        return experiment.simulation(experiment.load_fitness()).retest(champion.weights, trials)


def _on_a_port(champion: Champion, trials: int, port: str, wire: Wire, display: Display) -> Retest:
    from ..tether import TetheredEvaluator, trial_seconds

    experiment = champion.experiment.for_a_port(evolving=False)
    fitness = experiment.load_fitness(on_a_port=True)

    async def retest(rig: "Rig") -> Retest:
        display.say(f"Expect it to take {duration(trials * trial_seconds(rig.task))}.")
        with display.robot(rig, f"{experiment.name} on {port}", shutdown):
            await rig.prepare()
            evaluator = TetheredEvaluator(rig, experiment, fitness)
            return await evaluator.retest(champion.weights, trials)

    with Shutdown() as shutdown:
        return on_robot(retest, experiment, port, wire, display, shutdown)
