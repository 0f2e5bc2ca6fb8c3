"""Trials of several bodies in one arena: a team of robots, perhaps rivals, perhaps discs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..fastcore import Network, TrialRules, Wiring, derive_key, uniforms
from ._geometry import distance_mm
from ._world import World
from .arena import Arena, Box, Pose, pose_from_degrees
from .batch import TALLIES
from .grid import MAX_NEARBY
from .kernels import crowd as kernel
from .layouts import ELBOW_ROOM_MM, Layout, Turn, draw_in
from .profile import Profile
from .trace import Channels, Floats, Trace, channel_count, lay_out

MAX_ROBOTS = 1_000  # in a team
ARENA_TALLIES = "caught", "scatter", "disc_scatter"  # the kernel's, besides each body's


class Team(NamedTuple):
    """Robots that share a profile and a controller."""

    size: int
    world: World
    network: Network
    rules: TrialRules
    channels: Channels


class Flock(NamedTuple):
    """Bodies of one size that a trial scatters."""

    key: str  # that gave their region, for messages
    size: int
    radius_mm: float
    region: Box | None  # unset, the whole arena, facing any way


def scatter(
    turn: Turn, layout: Layout, placed: Sequence[tuple[Pose, float]], flock: Flock, key: int
) -> list[Pose]:
    """Poses clear of the walls, of one another, and of bodies already placed, with their radii."""
    arena = turn.arena
    poses: list[Pose] = []
    taken = np.zeros((len(placed) + flock.size, 5))  # as cylinders among `Arena.surfaces`
    taken[: len(placed)] = [(x, y, x, y, radius_mm) for (x, y, _, _), radius_mm in placed]
    needed_mm = flock.radius_mm + ELBOW_ROOM_MM

    def fits(x_mm: float, y_mm: float) -> bool:
        return (
            distance_mm(taken[: len(placed) + len(poses)], x_mm, y_mm) >= needed_mm
            and turn.room_mm(layout, x_mm, y_mm) >= needed_mm
            and turn.free_space.holds(x_mm, y_mm)
        )

    (left, bottom), (right, top) = arena.bounds_mm
    spread_deg = arena.start_spread_deg if flock.region else 180
    for number, turning in enumerate(uniforms(key, flock.size)):
        region = flock.region or (left, bottom, right, top)
        place = draw_in(region, derive_key(key, flock.size + number), fits, flock.key)
        taken[len(placed) + number] = *place, *place, flock.radius_mm
        poses.append(pose_from_degrees(*place, arena.start[2] + spread_deg * (2 * turning - 1)))
    return poses


def disc_world(arena: Arena, radius_mm: float, longest_move_mm: float, period_ms: int) -> World:
    """To the walls, a disc is a robot without senses."""
    none: tuple[float, ...] = ()
    profile = Profile(
        *(none, none, none, none, none),
        range_mm=min(longest_move_mm + 1, 300),
        ceiling=1,
        noise_floor=0,
        noise_peak=0,
        diameter_mm=2 * radius_mm,
        wheel_base_mm=500,
        motor_gain=(1, 1),
        lag_ms=0,
        delay_ms=0,
    )
    return World(arena, profile, longest_move_mm / profile.step_mm(period_ms), period_ms)


def _most_within(distance_mm: float, radius_mm: float) -> int:
    """A bound on how many discs can have their centres within a distance of a point."""
    return math.floor((distance_mm / radius_mm + 1) ** 2)


@dataclass(frozen=True)
class CrowdBatch:
    teams: tuple[Team, ...]
    discs: World | None = None
    disc_count: int = 0
    end_on_catch: bool = False

    def __post_init__(self) -> None:
        for team in self.teams:
            robot = team.world.profile
            farthest_mm = robot.radius_mm + robot.body_reach_mm + max(self._radii_mm)
            most = min(self.body_count - 1, _most_within(farthest_mm, min(self._radii_mm)))
            if robot.body_reach_mm >= 0 and team.world.depth + most > MAX_NEARBY:
                raise ValueError(
                    f"a robot could have over {MAX_NEARBY} walls and bodies in reach; "
                    "shorten its sensors' range, or have fewer robots and discs"
                )

    @property
    def body_count(self) -> int:
        return sum(team.size for team in self.teams) + self.disc_count

    @property
    def _radii_mm(self) -> list[float]:
        worlds = [team.world for team in self.teams] + ([self.discs] if self.discs else [])
        return [world.profile.radius_mm for world in worlds]

    def run(
        self,
        weights: Sequence[Floats],
        starts: Floats,
        start_of: NDArray[np.intp],
        keys: NDArray[np.uint64],
        record: bool = False,
    ) -> tuple[Floats, Floats, NDArray[np.int32], Trace | None]:
        """A trial for each key, with a row of each team's `weights`, from `starts[start_of]`.

        Returns (TALLIES, bodies, trials), (ARENA_TALLIES, trials), the steps and the trace.
        """
        jobs, bodies = len(keys), self.body_count
        tallies = np.empty((len(TALLIES), bodies, jobs), np.float32)
        arena_tallies = np.empty((len(ARENA_TALLIES), jobs), np.float32)
        steps, data = np.empty(jobs, np.int32), None
        if record:
            rows = sum(team.size * channel_count(team.channels) for team in self.teams)
            data = np.empty(
                (rows + 2 * self.disc_count, self.teams[0].rules.steps, jobs), np.float32
            )
        kernel.run_trials(
            *self._terms([team.network for team in self.teams], weights),
            starts,
            start_of,
            keys,
            tallies,
            arena_tallies,
            steps,
            data,
        )
        return tallies, arena_tallies, steps, None if data is None else self.trace(data, steps)

    def fleet(self, rivals_weights: Floats) -> "kernel.Fleet":
        """An arena for each row, whose first team the caller steers."""
        count, unused = len(rivals_weights), Network(Wiring.SHORTCUT, self.teams[0].network.inputs)
        networks = [unused, *(team.network for team in self.teams[1:])]
        weights = [np.zeros((count, unused.weight_count), np.float32), rivals_weights]
        return kernel.Fleet(*self._terms(networks, weights[: len(networks)]), count)

    def _terms(
        self, networks: Sequence[Network], weights: Sequence[Floats]
    ) -> tuple[list[Any], World | None, int, int, bool]:
        """The first arguments of the kernel."""
        farthest_mm = (
            2 * (max(self._radii_mm) + max(t.world.longest_move_mm for t in self.teams)) + 1
        )
        neighbours = min(self.body_count, _most_within(farthest_mm, min(self._radii_mm)))
        teams = [
            (team.size, team.world, network.shape, team.rules.pack(), rows)
            for team, network, rows in zip(self.teams, networks, weights, strict=True)
        ]
        most_pairs = self.body_count * neighbours // 2 + 1
        return teams, self.discs, self.disc_count, most_pairs, self.end_on_catch

    def trace(self, data: Floats, steps: NDArray[np.int32]) -> Trace:
        """The kernel records body after body, and a trace holds quantity after quantity."""
        rows: dict[str, NDArray[np.intp]] = {}
        first = 0
        for team, prefix in zip(self.teams, ("", "rival_"), strict=False):
            places = first + np.arange(team.size * channel_count(team.channels)).reshape(
                team.size, -1
            )
            rows |= {prefix + name: places[:, where] for name, where in team.channels.items()}
            first += places.size
        if self.disc_count:
            rows["discs"] = np.arange(first, len(data)).reshape(-1, 2)
        trace = Trace(
            data[np.concatenate([each.ravel() for each in rows.values()])],
            steps,
            lay_out({name: each.size for name, each in rows.items()}),
            bodies={name: len(each) for name, each in rows.items()},
        )
        trace.data[:, ~trace.running.T] = 0
        return trace
