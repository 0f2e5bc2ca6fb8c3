"""Several bodies in an arena, in simulation. A robot's measures are the means over its team."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from ....fastcore import derive_key
from ....sim import Pose, Trace, Trials, World
from ....sim.crowd import ARENA_TALLIES, CrowdBatch, Flock, Team, disc_world, scatter
from ....sim.layouts import Layout, Turn, as_arrays
from ....sim.trace import Floats
from ...base.errors import InputError
from ...base.streams import RETEST_GENERATION, Stream
from ...controllers import Weights
from ...controllers.policy import PolicyNetwork
from ..scene import MovingBody, Scene
from ..simulation import Order, TrialGroup, in_runs
from ..task import Setup
from ..user_fitness import UserFitness
from .groups import dispersion, largest_cluster
from .measuring import ROW_OF, Values
from .policy import PolicyCrowdBatch
from .scenes import arena_scene
from .simulation import DrivingSimulation, noise_key

if TYPE_CHECKING:
    from .task import DrivingTask

LANES = 16  # so many trials cost the kernel no more than one
GROUP_MEASURES = "cluster", "dispersion", "mean_dispersion"
SHARED_MEASURES = "fitness", "caught", "catch_speed", "duration_s", "disc_"  # or begin so
FIRST_TEAM, RIVALS = 0, 1
NO_OPPONENTS = (
    "the rivals evolve too, so they have no controller yet; set rivals.weights to a controller's "
    ".json file, as `khevo export RUN --team rivals --format json` writes one"
)


def crowd_measure_names(task: "DrivingTask", setup: Setup) -> list[str]:
    names = list(GROUP_MEASURES) if task.robots > 1 else []
    if all(arena.discs and arena.discs.count > 1 for arena in setup.arenas):
        names += [f"disc_{name}" for name in GROUP_MEASURES]
    if setup.rivals:
        names += ["caught", "catch_speed"] if task.end_on_catch else ["caught"]
    return names


class CrowdSimulation(DrivingSimulation):
    """The candidates are the first team's, unless `meet` says otherwise."""

    def __init__(
        self, task: "DrivingTask", setup: Setup, fitness: UserFitness | None, threads: int
    ) -> None:
        super().__init__(task, setup, fitness, threads)
        self._team, self._opponents = FIRST_TEAM, np.zeros((0, 0), np.float32)
        self._rivals: dict[World, Team] = {}
        self._pushed = {world: world for world in self.worlds}  # allowing for the rivals' shoves
        if rivals := setup.rivals:
            if rivals.swapped:  # an experiment changes the teams back before it gets here
                raise InputError("an environment steers only the first team, and this is a rival")
            theirs = task.of_rivals(rivals)
            network = rivals.controller.build(theirs.terminals(rivals.robot)).network
            if rivals.weights:
                self._opponents = network.checked_weights([rivals.weights])
            rules, channels = theirs.rules(rivals.robot), theirs.channels(rivals.robot)
            for world in self.worlds:
                arena, period_ms, ours_mm = world.arena, task.period_ms, world.longest_move_mm
                own = World(arena, rivals.robot, theirs.top_speed, period_ms, ours_mm)
                self._rivals[world] = Team(rivals.robots, own, network, rules, channels)
                self._pushed[world] = World(
                    arena, self.robot, task.top_speed, period_ms, own.longest_move_mm
                )
            self._rival_turns = {
                world.arena: Turn(world.arena, rivals.robot.radius_mm, rivals.start, 0)
                for world in self.worlds
                if rivals.start
            }
        self._discs = {world: self._disc_world(world) for world in self.worlds}
        for world in self.worlds:  # refuses now what the kernel could not hold
            self.crowd_batch(world, RETEST_GENERATION)
        self.poses(1, 1, 0, self.layout(1, 1, 0))  # and bodies that have no room

    def meet(self, opponents: Weights, team: int) -> None:
        """From now on the candidates play for `team`, and trials take turns among these rows."""
        self._opponents, self._team = opponents, team

    @property
    def opponents(self) -> Weights:
        """Without rivals, one empty row."""
        if self._rivals and not len(self._opponents):
            raise InputError(NO_OPPONENTS)
        return self._opponents if self._rivals else np.zeros((1, 0), np.float32)

    @property
    def measure_names(self) -> tuple[str, ...]:
        """A robot's own measures are kept for the first team alone."""
        names = super().measure_names
        return tuple(n for n in names if self._team == FIRST_TEAM or n.startswith(SHARED_MEASURES))

    def run_scored(self, group: TrialGroup, order: Order) -> Trials:
        result = super().run_scored(group, order)
        if self._team == RIVALS:
            result.measures["fitness"] = 0.0 - result.measures["fitness"]  # never -0
        return result

    def _disc_world(self, world: World) -> World | None:
        if not (discs := world.arena.discs):
            return None
        worlds = [world, *([self._rivals[world].world] if self._rivals else [])]
        longest_mm = max(each.longest_move_mm for each in worlds)
        return disc_world(world.arena, discs.radius_mm, longest_mm, self.task.period_ms)

    def crowd_batch(self, world: World, generation: int) -> CrowdBatch:
        network, rules = self.setup.network, self.rules(generation)
        ours = Team(self.task.robots, self._pushed[world], network, rules, self.channels)
        teams = (ours, self._rivals[world]) if self._rivals else (ours,)
        count = world.arena.discs.count if world.arena.discs else 0
        kind = PolicyCrowdBatch if isinstance(ours.network, PolicyNetwork) else CrowdBatch
        return kind(teams, self._discs[world], count, self.task.end_on_catch)

    def poses(self, generation: int, trials: int, trial: int, layout: Layout) -> list[Pose]:
        """Of each body: the team, its rivals, the discs."""
        turn, rivals = self.turn(generation, trials, trial), self.setup.rivals
        arena, key = turn.arena, derive_key(self.setup.seed, Stream.CROWD, generation, trial)
        placed, fixed = [(layout.pose, self.robot.radius_mm)], []
        flocks = [
            Flock("arena.start_region", self.task.robots - 1, placed[0][1], arena.start_region)
        ]
        if rivals:
            radius_mm = rivals.robot.radius_mm
            if rivals.start:
                fixed = [self._rival_turns[arena].draw_near_start(derive_key(key, len(flocks) + 2))]
                if np.hypot(*np.subtract(fixed[0], layout.pose)[:2]) < radius_mm + placed[0][1]:
                    raise InputError("rivals.start is too near the first robot's start")
                placed.append((fixed[0], radius_mm))
            count = rivals.robots - len(fixed)
            flocks.append(Flock("rivals.start_region", count, radius_mm, rivals.start_region))
        if discs := arena.discs:
            flocks.append(Flock("arena.discs.region", discs.count, discs.radius_mm, discs.region))
        drawn = []
        for number, flock in enumerate(flocks):
            try:
                drawn.append(scatter(turn, layout, placed, flock, derive_key(key, number)))
            except ValueError as error:
                raise InputError(f"{error}, or have fewer bodies") from None
            placed += [(pose, flock.radius_mm) for pose in drawn[-1]]
        return [layout.pose, *drawn[0], *fixed, *(pose for rest in drawn[1:] for pose in rest)]

    def trial_groups(self, generation: int, trials: int) -> list[TrialGroup]:
        by_world: dict[World, list[int]] = {}
        for trial in range(trials):
            by_world.setdefault(self._world_of[self.turn(generation, trials, trial)], []).append(
                trial
            )
        groups = []
        for world, every in by_world.items():
            batch = self.crowd_batch(world, generation)
            for part in in_runs(every, max(self.task.steps * batch.body_count // LANES, 1)):
                layouts = {trial: self.layout(generation, trials, trial) for trial in part}
                groups.append(self._crowd_group(batch, generation, layouts, trials))
        return groups

    def _crowd_group(
        self, batch: CrowdBatch, generation: int, layouts: Mapping[int, Layout], trials: int
    ) -> TrialGroup:
        arena, count = batch.teams[0].world.arena, len(layouts)
        starts = np.array(
            [
                [[*pose, *row[4:]] for pose in self.poses(generation, trials, trial, layout)]
                for trial, layout in layouts.items()
                for row in [layout.row(arena)]
            ],
            np.float32,
        )
        trial_keys = [noise_key(self.setup.seed, generation, trial) for trial in layouts]
        opponents, team = self.opponents, self._team

        def run(order: Order) -> Trials:
            individuals = range(order.first_individual, order.first_individual + len(order.weights))
            keys = np.array([derive_key(k, n) for n in individuals for k in trial_keys], np.uint64)
            start_of = np.tile(np.arange(count), len(individuals))
            weights = [order.weights.repeat(count, axis=0)]
            if self._rivals:
                met = opponents.take(np.array(list(layouts))[start_of], axis=0, mode="wrap")
                weights.insert(1 - team, met)
            own, shared, steps, trace = batch.run(weights, starts, start_of, keys, order.record)
            needed = self.task.needs(order.measures)
            flat = self.crowd_measures(needed, batch, own, shared, steps, starts[start_of])
            measures = {name: values.reshape(-1, count) for name, values in flat.items()}
            if trace is not None:
                drawn = as_arrays(list(layouts.values()), arena).items()
                trace = replace(trace, drawn={name: rows[start_of] for name, rows in drawn})
            return self.trials_from(measures, order, steps.reshape(-1, count), trace)

        floats = sum(each.network.weight_count for each in batch.teams)
        floats += starts[0].size + len(ROW_OF) * batch.body_count
        return TrialGroup(list(layouts), batch.teams[0].rules.steps * batch.body_count, run, floats)

    def crowd_measures(
        self,
        needed: Collection[str],
        batch: CrowdBatch,
        tallies: Floats,
        arena_tallies: Floats,
        steps: NDArray[np.int32],
        starts: Floats,
    ) -> dict[str, Values]:
        arena, team = batch.teams[0].world.arena, slice(self.task.robots)
        each = self.tallied(tallies[:, team], steps, starts[:, team].swapaxes(0, 1), arena)
        measures = {
            name: np.broadcast_to(values, (self.task.robots, len(steps))).mean(axis=0, dtype=float)
            for name, values in each.measures(needed).items()
        }
        caught, *scatters = (arena_tallies[ARENA_TALLIES.index(name)] for name in ARENA_TALLIES)
        measures |= {"caught": caught, "catch_speed": caught * (1 - steps / self.task.steps)}
        x_mm, y_mm = tallies[ROW_OF["end_x_mm"]], tallies[ROW_OF["end_y_mm"]]
        groups = [("", team, self.robot.radius_mm)]
        if arena.discs:
            groups.append(("disc_", slice(-arena.discs.count, None), arena.discs.radius_mm))
        for (prefix, bodies, radius_mm), scatter_mm2 in zip(groups, scatters, strict=False):
            weight = (2 * radius_mm) ** 2 * steps * (steps + 1.0) / 2
            measures[f"{prefix}mean_dispersion"] = scatter_mm2 / weight
            for name, measure in (("dispersion", dispersion), ("cluster", largest_cluster)):
                if prefix + name in needed:
                    measures[prefix + name] = measure(x_mm[bodies], y_mm[bodies], radius_mm)
        return measures

    def scene_of(self, trace: Trace, trial: int) -> Scene:
        """It follows the first robot of the candidates' team."""
        arena, rivals = self.turn(RETEST_GENERATION, 1, trial).arena, self.setup.rivals
        robots = [self.robot, *([rivals.robot] if rivals else [])]
        scene = super().scene_of(trace.of_robot(0), trial)
        if self._team == RIVALS:
            trace, robots = _as_the_rivals_have_it(trace), robots[::-1]
            own = arena_scene(arena, robots[0], self.layout(RETEST_GENERATION, 1, trial))
            own = replace(own, variant=scene.variant, period_s=scene.period_s)
            scene = own.with_poses(trace.pose[0, :, 0], trace.of_robot(0))
        bodies = _bodies(trace.pose[0, :, 1:], robots[0].radius_mm, "robot")
        if rivals:
            bodies += _bodies(trace["rival_pose"][0], robots[1].radius_mm, "rival")
        if discs := arena.discs:
            facing = np.broadcast_to((1, 0), trace["discs"][0].shape)
            bodies += _bodies(np.dstack([trace["discs"][0], facing]), discs.radius_mm, "disc")
        places = np.concatenate(
            [scene.corners, scene.poses[:, :2], *(b.poses[:, :2] for b in bodies)]
        )
        margin = 0 if scene.walls else 2 * scene.robot_radius
        low, high = (places.min(axis=0) - margin).tolist(), (places.max(axis=0) + margin).tolist()
        return replace(scene, bodies=bodies, corners=(tuple(low), tuple(high)))


def _as_the_rivals_have_it(trace: Trace) -> Trace:
    names = {
        name: name.removeprefix("rival_")
        if name.startswith(("rival_", "discs"))
        else f"rival_{name}"
        for name in trace.channels
    }
    return replace(
        trace,
        channels={names[name]: where for name, where in trace.channels.items()},
        bodies={names[name]: count for name, count in trace.bodies.items()},
    )


def _bodies(
    poses: Floats, radius_mm: float, kind: Literal["robot", "rival", "disc"]
) -> list[MovingBody]:
    return [MovingBody(own.astype(float), radius_mm, kind) for own in poses.swapaxes(0, 1)]
