"""The live view of a run, for `evolve`, `resume` and `watch` alike."""

from functools import partial

from rich.text import Text

from ..algorithms import Archive
from ..base.text import duration
from ..runs import Run, Status, Telemetry
from ..runs.champions import Champion
from ..runs.evolution import Generation, share_done
from .archive_view import archive_panel
from .arena_view import trail_panel
from .charts import bar, fitness_chart, search_panel
from .elites import one_to_picture
from .robot_view import robot_boxes, robot_rows
from .screen import Box, Line, Screen, plain
from .summary import archive_sentence, costs_in_words, retest_sentence
from .weights_view import grid_panel, weights_panel

PHASES = {
    "running": ("running", "bold green"),
    "paused": ("paused", "bold reverse magenta"),
    "waiting": ("waiting for the robot", "bold reverse red"),
    "stopped": ("stopped", "bold magenta"),
    "finished": ("finished", "bold blue"),
    "failed": ("failed", "bold reverse red"),
    "dead": ("dead", "bold reverse red"),
}
CHART_POINTS = 160
DETAIL_ROWS = 7  # with their borders
MIN_PICTURE_ROWS = 10


def header(
    screen: Screen, title: str, status: Status, facts: str, share: float, width: int
) -> list[Line]:
    """Two lines: what this is and how it stands; then its progress."""
    label, style = PHASES[status.phase]
    name = plain(title, "bold")
    name.truncate(max(width - len(label) - 1, 1), overflow="crop", pad=True)
    gauge = bar(share, max(width - len(facts) - 1, 0), "green", screen.console.options.ascii_only)
    return [
        *screen.text(Text.assemble(name, " ", (label, style)), width),
        *screen.text(Text.assemble(gauge, " ", facts), width),
    ]


class RunDashboard:
    def __init__(
        self, run: Run, screen: Screen, keys: str, telemetry: Telemetry | None = None
    ) -> None:
        """`telemetry` is the live one, which is fresher than the file's."""
        self._run, self._screen, self._keys, self._telemetry = run, screen, keys, telemetry
        self._ascii = screen.console.options.ascii_only
        self._history: list[Generation] = []
        self._champion: Champion | None = None
        self._archive: Archive | None = None
        self._writer_began = 0.0

    def __call__(self, width: int, height: int) -> list[Line]:
        run, screen = self._run, self._screen
        status, latest = run.status(), run.latest()
        if status.began != self._writer_began:  # resumed, perhaps with a later end
            self._writer_began = status.began
            run.reload()
        if latest.generation != (self._history[-1].generation if self._history else 0):
            self._history = run.sampled_history(CHART_POINTS)
            self._champion, self._archive = one_to_picture(run), run.archive()
        seen = (self._telemetry or status.telemetry or Telemetry()) if run.port else None

        note = self._note(status, seen)
        note_rows = min(-(-(len(note) + 10) // width), 3) if len(note) > width else 1
        lines = self._header(status, latest, seen, width) + screen.text(note, width, note_rows)
        room = height - len(lines) - 1
        for boxes, rows in (
            self._offline_rows(room) if seen is None else self._tethered_rows(seen, room)
        ):
            lines += (
                screen.row(boxes, width, rows)
                if rows > 2
                else screen.text(Text(), width, max(rows, 0))
            )
        return lines + screen.text(Text(self._keys, "dim"), width)

    def _header(
        self, status: Status, latest: Generation, seen: Telemetry | None, width: int
    ) -> list[Line]:
        experiment = self._run.experiment
        share, robot_seconds = share_done(experiment.stop, latest), latest.robot_seconds
        left = status.seconds_left(share)
        if seen and status.active:
            robot_seconds += seen.unsaved_seconds
            left = max(seen.expected_seconds - seen.unsaved_seconds, 0)
            share = robot_seconds / (robot_seconds + left or 1)
        facts = [f"generation {latest.generation:,}"]
        if experiment.stop.generations:
            facts[0] += f"/{experiment.stop.generations:,}"
        if experiment.task.HAS_ROBOT:
            facts.append(f"robot time {duration(robot_seconds)}")
        facts += costs_in_words(latest, bool(self._run.port))
        if left is not None:
            facts.append(f"{duration(left)} left")
        where = f"on {self._run.port}" if self._run.port else "offline"
        title = f"{experiment.name}, seed {experiment.seed}, {where}"
        return header(self._screen, title, status, ", ".join(facts), share, width)

    def _note(self, status: Status, seen: Telemetry | None) -> Text:
        if status.message and status.phase != "running":
            return plain(status.message, "bold red")
        if not status.active and self._archive:
            return plain(archive_sentence(len(self._archive), self._history[-1]), "bold")
        if not status.active and (retests := self._run.retests()):
            return plain(retest_sentence(retests[-1]), "bold")
        return plain(seen.activity if seen and status.active else self._run.experiment.description)

    def _offline_rows(self, room: int) -> list[tuple[list[Box], int]]:
        network = self._run.experiment.network
        detail_rows = min(max(network.hidden + 5, DETAIL_ROWS - 1), max(room // 3, DETAIL_ROWS))
        top = self._pictures()
        return [(top, room - detail_rows), ([self._search(), self._weights()], detail_rows)]

    def _tethered_rows(self, seen: Telemetry, room: int) -> list[tuple[list[Box], int]]:
        profile = self._run.experiment.robot
        assert profile
        robot, link, news = robot_boxes(seen, self._run.events(last=12), profile, self._ascii)
        search = self._search()._replace(weight=1)
        if room >= MIN_PICTURE_ROWS + robot_rows(profile) + DETAIL_ROWS:
            return [
                (self._pictures(), room - robot_rows(profile) - DETAIL_ROWS),
                ([robot, news], robot_rows(profile)),
                ([link._replace(weight=1.2), search, self._weights()], DETAIL_ROWS),
            ]

        def chart_over_step_size(width: int, height: int) -> list[Text]:
            below = search.draw(width, 1)
            return [*self._chart().draw(width, height - len(below)), *below]

        chart = Box("Fitness", chart_over_step_size, self._version)
        return [([chart, robot], room - DETAIL_ROWS), ([news, link], DETAIL_ROWS)]

    @property
    def _version(self) -> int:
        return self._history[-1].generation if self._history else 0

    @property
    def _whose(self) -> str:
        return "An elite's" if self._champion and self._champion.elite else "Champion's"

    def _pictures(self) -> list[Box]:
        boxes, console = [self._chart(), *self._trail()], self._screen.console
        if self._run.experiment.algorithm.ON_A_GRID:
            boxes.append(Box("Grid", self._draw_grid, self._version, 0.6))
        if self._archive is not None:
            shades_only = self._ascii or console.no_color or console.color_system is None
            draw = partial(archive_panel, self._archive, shades_only=shades_only)
            boxes.append(Box("Archive", draw, self._version, 1.2))
        return boxes

    def _chart(self) -> Box:
        draw = partial(fitness_chart, self._history, ascii_only=self._ascii)
        return Box("Fitness", draw, self._version, 1.2)

    def _search(self) -> Box:
        return Box(
            "Search",
            partial(search_panel, self._history, ascii_only=self._ascii),
            self._version,
            0.8,
        )

    def _weights(self) -> Box:
        def draw(width: int, height: int) -> list[Text]:
            return weights_panel(self._champion, width, height) if self._champion else []

        return Box(f"{self._whose} weights", draw, self._version, 1.4)

    def _trail(self) -> list[Box]:
        def draw(width: int, height: int) -> list[Text]:
            scene = self._champion.scene() if self._champion else None
            return trail_panel(scene, width, height, self._ascii) if scene else []

        if not self._run.experiment.task.HAS_ROBOT:
            return []
        return [
            Box(
                "Simulated trail" if self._run.port else f"{self._whose} trail", draw, self._version
            )
        ]

    def _draw_grid(self, width: int, height: int) -> list[Text]:
        return grid_panel(self._run.state_array("fitness"), width, height, self._ascii)
