"""One trial of a champion: simulated, as it was recorded, or on a robot now."""

import base64
import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError
from ..base.files import refuse_existing, write_new
from ..base.limits import MAX_RETEST_TRIALS
from ..base.shutdown import Shutdown
from ..base.text import duration, printable
from ..controllers.policy import new_brain
from ..runs import Run
from ..runs.champions import Champion
from ..tasks import Scene, in_words
from ..tasks.driving.scenes import recorded_scene
from . import idle
from .arguments import Changes, Reference, Wire, as_path, counted, optional_port, overlays, wire_to
from .display import Display, working
from .evolving import on_robot
from .opening import runnable_champion
from .policies import PolicySource
from .trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..tether import Rig

FRAME_SECONDS = 0.05
PICTURE_WIDTH, PICTURE_HEIGHT = 72, 20


@dataclass(frozen=True, repr=False, eq=False)
class Replay:
    """A trial to look at. A notebook shows it as an animation."""

    title: str
    scene: Scene
    champion: Champion
    measures: Mapping[str, float] = field(default_factory=dict)  # of a trial driven just now

    @property
    def trace(self) -> Trace:
        assert self.scene.trace
        return Trace.of(self.scene.trace, self.scene.period_s)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The trail."""
        from ..report.plots import plot_scene

        return plot_scene(self.scene, ax)

    def save(self, gif: Reference) -> Path:
        """As an animated GIF."""
        refuse_existing(path := as_path(gif))
        write_new(path, self._gif())
        return path

    def play(self) -> None:
        """Animate it in the terminal, or print its trail where there is none."""
        from ..ui.arena_view import arena_picture
        from ..ui.interactive import show_until_quit
        from ..ui.refresh import has_screen
        from ..ui.replay_view import ReplayView
        from ..ui.screen import Screen, make_console, plain
        from ..ui.summary import trial_sentence

        console = make_console()
        if has_screen():
            with Shutdown() as shutdown, Screen(console) as screen:
                view = ReplayView(self.scene, self.champion, self.title, screen)
                show_until_quit(screen, view, FRAME_SECONDS, shutdown, view.press)
            return
        console.print(*arena_picture(self.scene, PICTURE_WIDTH, PICTURE_HEIGHT, True), sep="\n")
        console.print(plain(f"{self.title}: {trial_sentence(self.scene)}"), soft_wrap=True)

    def _gif(self) -> bytes:
        from ..export.pictures import gif

        return gif(self.scene)

    def __repr__(self) -> str:
        scene = self.scene
        facts = [duration(scene.seconds)]
        if scene.counts_contacts:
            facts.append(scene.contacts_in_words())
        text = f"{self.title}: {', '.join(facts)}."
        if self.measures:
            text += f" The trial scored {in_words('salomon', self.measures['salomon'])}."
        return printable(text)

    def _repr_html_(self) -> str | None:
        if not find_spec("PIL"):
            return None
        data, text = base64.b64encode(self._gif()).decode(), html.escape(repr(self))
        return f'<img src="data:image/gif;base64,{data}" alt="{text}"><p>{text}</p>'


def replay(
    controller: Reference | Champion,
    changes: Changes = None,
    *,
    trial: int | None = None,
    generation: int | None = None,
    elite: Mapping[str, float] | None = None,
    team: str = "first",
    recorded: bool | int = False,
    seed: int | None = None,
    gif: Reference | None = None,
    policy: PolicySource | None = None,
    port: Reference | None = None,
    baud: int | None = None,
    log_wire: Reference | None = None,
    progress: bool | Display = True,
) -> Replay:
    """One of the re-test's trials in simulation, or a trial on the robot at `port`.

    `recorded` takes a trial of a tethered run as it happened: an individual's, or with True the
    generation's best.
    """
    port, wire, found = optional_port(port), wire_to(port, baud, log_wire), overlays(changes, seed)
    if port and (recorded or trial is not None):
        raise InputError(
            "--port drives a new trial, so it goes with neither --trial nor --recorded"
        )
    trial = 1 if trial is None else counted("trial", trial, MAX_RETEST_TRIALS)
    idle.refuse_in_retest(found, port)
    idle.refuse(found, idle.SCORE, "on how the robot drives")
    if gif is not None:
        refuse_existing(as_path(gif))
    with working(progress) as display:
        if recorded:
            idle.allow_only(found, [], "on a trial that is already recorded")
            if isinstance(controller, Champion) or elite is not None or policy is not None:
                raise InputError("--recorded reads a run's file, and takes no --elite or --policy")
            if team != "first":
                raise InputError("--recorded takes no --team: a robot on a port has no rivals")
            individual = None if recorded is True else counted("recorded", recorded)
            result = _recorded(as_path(controller), generation, individual, trial)
        else:
            champion = runnable_champion(controller, found, generation, elite, policy).of_team(team)
            experiment = champion.experiment
            names = experiment.name, f"seed {experiment.seed}", champion.which
            title = ", ".join(filter(None, names))
            if port:
                result = _driven(champion, f"{title}, on {port}", port, wire, display)
            elif scene := champion.scene(trial - 1):
                result = Replay(f"{title}, simulated trial {trial}", scene, champion)
            else:
                raise InputError(f"{experiment.name}: a test function has no robot to replay")
        if gif is not None:
            display.say(f"{result.title}: saved in {result.save(gif)}")
    return result


def _recorded(path: Path, generation: int | None, individual: int | None, trial: int) -> Replay:
    with Run(path) as run:
        if not (run.port and run.experiment.robot):
            raise InputError(f"{run.path} ran offline, and only tethered trials are recorded")
        generation = generation or max(run.latest().generation, 1)
        trials = [
            each
            for each in run.robot_trials(generation)
            if each.trial + 1 == trial and individual in (None, each.individual + 1)
        ]
        if not trials:
            raise InputError(
                f"{run.path} has no such trial in generation {generation}; "
                "`khevo export --format traces` lists them"
            )
        best = max(trials, key=lambda each: (each.fitness is not None, each.fitness or 0))
        return Replay(
            f"{run.experiment.name}, generation {generation}, individual {best.individual + 1}, "
            f"as recorded on {run.port}",
            recorded_scene(best.trace, run.experiment.robot),
            Champion(run.experiment, best.weights, generation),
        )


def _driven(champion: Champion, title: str, port: str, wire: Wire, display: Display) -> Replay:
    from ..tether import trial_seconds

    experiment = champion.experiment.for_a_port(evolving=False)

    async def one_trial(rig: "Rig") -> Replay:
        display.say(f"Expect it to take {duration(trial_seconds(rig.task))}.")
        with display.robot(rig, title, shutdown):
            await rig.prepare()
            measures, trace = await rig.trial(
                lambda: new_brain(champion.network, champion.weights),
                rig.rules(),
                experiment.seed,
            )
            return Replay(title, recorded_scene(trace, rig.profile), champion, measures)

    with Shutdown() as shutdown:
        return on_robot(one_trial, experiment, port, wire, display, shutdown)
