"""A study's progress and results, for `study`, `show` and `watch` alike."""

import shlex
import sys
import time
from array import array
from collections import UserString, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from rich.text import Text

from ..base.shutdown import Shutdown
from ..base.text import cell_text, duration, number, printable
from ..runs import Status
from ..studies import Study
from ..studies.summary import all_cells, failure_lines, shown_measures
from ..tasks.measures import in_figures
from .charts import range_bar
from .dashboard import header
from .lines import json_line
from .refresh import has_screen, refreshing
from .screen import Box, Line, Screen, make_console, plain
from .tables import print_table

PROGRESS_LINE_SECONDS = 5.0
PAGE_SECONDS = 4.0
NUMBERS_WIDTH = 25
WIDEST_TITLE = 20  # in a narrow table; a longer one wraps
ALWAYS_SHOWN = "re-tested", "success", "contacts", "clean"


class Progress:
    """The results at each condition's last budget. Each update reads only what is new."""

    def __init__(self, study: Study) -> None:
        self.study, self.done, self._row = study, 0, 0
        self.stored: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self.retested: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self._writer_began = 0.0

    def update(self) -> Status:
        status, results = self.study.status(), self.study.results_after(self._row)
        if (began := self.study.status().began) != self._writer_began:  # perhaps with more to do
            self._writer_began = began
            self.study.reload()
        for self._row, condition, budget, stored, retested in results:
            if budget == len(self.study.plan.conditions[condition].budgets) - 1:
                self.done += 1
                self.stored[condition].append(stored)
                self.retested[condition].extend([] if retested is None else [retested])
        return status

    @property
    def share(self) -> float:
        return self.done / self.study.plan.run_count

    def facts(self, status: Status) -> str:
        left = status.seconds_left(self.share)
        runs = f"{self.done:,}/{self.study.plan.run_count:,} runs"
        return runs if left is None else f"{runs}, {duration(left)} left"


class StudyDashboard:
    def __init__(self, study: Study, screen: Screen, keys: str) -> None:
        self._progress, self._screen, self._keys = Progress(study), screen, keys

    def __call__(self, width: int, height: int) -> list[Line]:
        progress, screen = self._progress, self._screen
        status, plan = progress.update(), progress.study.plan
        rows = max(height - 7, 1)
        pages = -(-len(plan.conditions) // rows)
        page = int(time.monotonic() / PAGE_SECONDS) % pages
        shown = range(page * rows, min((page + 1) * rows, len(plan.conditions)))
        note = plain(plan.description)
        if trouble := [status.message] if status.message else failure_lines(progress.study):
            note = plain(trouble[0], "bold red")
        box = Box("Medians so far", lambda w, _: self._table(shown, w), (progress.done, page))
        keys = f"{self._keys}   page {page + 1} of {pages}" if pages > 1 else self._keys
        return [
            *header(
                screen, f"study {plan.name}", status, progress.facts(status), progress.share, width
            ),
            *screen.text(note, width),
            *screen.row([box], width, max(height - 4, 3)),
            *screen.text(Text(keys, "dim"), width),
        ]

    def _table(self, shown: range, width: int) -> list[Text]:
        progress, ascii_only = self._progress, self._screen.console.options.ascii_only
        conditions = progress.study.plan.conditions
        titles = {n: plain(conditions[n].title) for n in shown}
        title_width = max(min(max(t.cell_len for t in titles.values()), width - NUMBERS_WIDTH), 1)
        bar_width = width - NUMBERS_WIDTH - title_width - 1
        quartiles = {
            n: np.percentile(progress.retested[n] or stored, (25, 50, 75))
            for n, stored in progress.stored.items()
        }
        legend = " quartiles" if bar_width >= 10 else ""
        lines = [Text(f"{'':{title_width}}  runs re-tested   stored{legend}", "dim")]
        for n, title in titles.items():
            if title.cell_len > title_width:  # its end is what tells it from its neighbours
                title = Text("..") + title[2 - title_width :]
            title.truncate(title_width, overflow="crop", pad=True)
            if n in quartiles:
                retested = number(quartiles[n][1]) if progress.retested[n] else "-"
                stored = progress.stored[n]
                title += f"{len(stored):6d} {retested:>9} {number(float(np.median(stored))):>8} "
                peers = [
                    q
                    for m, q in quartiles.items()
                    if conditions[m].section == conditions[n].section
                ]
                if legend:
                    span = float(np.min(peers)), float(np.max(peers))
                    title += range_bar(quartiles[n].tolist(), span, bar_width, ascii_only)
            lines.append(title)
        return lines


class ProgressPrinter:
    """Each call may print a line to standard error."""

    def __init__(self, study: Study) -> None:
        self._progress, self._printed, self._last = Progress(study), -PROGRESS_LINE_SECONDS, (0, "")

    def __call__(self) -> None:
        if time.monotonic() - self._printed >= PROGRESS_LINE_SECONDS:
            status = self._progress.update()
            if (now := (self._progress.done, status.message)) != self._last:
                self._printed, self._last = time.monotonic(), now
                line = f"{self._progress.facts(status)} {status.message}".strip()
                print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def following(path: Path, keys: str, shutdown: Shutdown, as_json: bool) -> Iterator[None]:
    with Study(path) as study:
        if as_json or not has_screen():
            with refreshing(ProgressPrinter(study), shutdown):
                yield
            return
        with Screen(make_console()) as screen:
            dashboard = StudyDashboard(study, screen, keys)
            with refreshing(lambda: screen.show(dashboard), shutdown):
                yield


def print_study(study: Study, as_json: bool) -> None:
    if as_json:
        for cell in all_cells(study):
            print(json_line(cell.facts()))
        return
    print_results(study)
    file = shlex.quote(printable(str(study.path)))
    print(f"Next: khevo report {file}\n      khevo extract {file} --condition 1")


def result_rows(study: Study) -> list[dict[str, object]]:
    """Medians over seeds, with a column for each measure that some condition has."""
    cells = all_cells(study)
    measures = {"retested": "re-tested", "stored": "stored"} | shown_measures(cells)
    known = [name for name in measures if any(len(cell.values(name)) for cell in cells)]
    return [
        {
            "#": cell.number + 1,
            "condition": cell.condition.title,
            "budget": cell.budget_text,
            "runs": len(cell.columns["seed"]),
        }
        | {measures[name]: _shown(name, cell.median(name)) for name in known}
        for cell in cells
    ]


def _shown(measure: str, median: float | None) -> object:
    is_fitness = measure in ("retested", "stored")
    # Not a str, which tables set as text.
    return median if median is None or is_fitness else UserString(in_figures(measure, median))


def print_results(study: Study) -> None:
    rows, console, left_out = result_rows(study), make_console(), set[str]()
    if not console.is_terminal:
        print_table(rows)
    sections: dict[str, list[dict[str, object]]] = defaultdict(list)
    for row in rows if console.is_terminal else ():
        condition = study.plan.conditions[int(str(row["#"])) - 1]
        sections[condition.section].append(row | {"condition": condition.label})
    for section, members in sections.items():
        known = [key for key in members[0] if any(row[key] is not None for row in members)]
        narrow, more = _narrowed(
            [{key: row[key] for key in known} for row in members], console.width
        )
        left_out.update(more)
        if section:
            console.print(plain(section, "bold"))
        print_table(narrow)
    done, phase = study.done_count(), study.status().phase
    print(f"Medians over seeds. {done:,} of {study.plan.run_count:,} runs are done: {phase}.")
    if left_out:
        print(printable(f"A wider window, or --json, adds {', '.join(sorted(left_out))}."))


def _narrowed(
    rows: list[dict[str, object]], width: int
) -> tuple[list[dict[str, object]], list[str]]:
    """The rows within a terminal's width, if they can be, and the columns left out for that."""

    def fits() -> bool:
        widths = {key: max(len(key), *(len(cell_text(r[key])) for r in rows)) for key in rows[0]}
        widths["condition"] = min(widths["condition"], WIDEST_TITLE)
        return sum(widths.values()) + 2 * (len(widths) - 1) <= width

    left_out = []
    budgets = [str(row["budget"]).partition(" ") for row in rows]
    units = {unit.removesuffix("s") for _, _, unit in budgets}
    if not fits() and len(units) == 1 and all(count[0].isdigit() for count, _, _ in budgets):
        unit = f"{units.pop()}s"
        rows = [
            {unit if key == "budget" else key: row[key] for key in row} | {unit: UserString(count)}
            for row, (count, _, _) in zip(rows, budgets, strict=True)
        ]
    spare = [key for key in list(rows[0])[4:] if key.split()[0] not in ALWAYS_SHOWN]
    if "re-tested" not in rows[0]:
        spare.remove("stored")
    while spare and not fits():
        left_out.append(spare.pop())
        rows = [{key: row[key] for key in row if key not in left_out} for row in rows]
    return rows, left_out
