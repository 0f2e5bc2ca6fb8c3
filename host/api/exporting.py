"""Write a controller as source code or JSON, or a run's records as CSV."""

import io
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TextIO

from ..base.errors import InputError
from ..base.files import new_text_file
from ..base.text import suggestion
from ..controllers.policy import PolicyNetwork
from ..export import (
    archive_rows,
    aseba_source,
    c_source,
    history_rows,
    python_source,
    trace_rows,
    write_csv,
)
from ..export.spreadsheets import Rows
from ..runs import Run
from ..runs.champions import Champion
from .arguments import Reference, as_path
from .opening import champion_with

CONTROLLER_FORMATS = {
    "c": c_source,
    "c-fixed": lambda champion: c_source(champion, fixed_point=True),
    "python": python_source,
    "aseba": aseba_source,
    "json": Champion.to_json,
}
RECORD_FORMATS = {"csv": history_rows, "traces": trace_rows, "archive": archive_rows}


def export(
    source: Reference | Champion,
    format: str,
    out: Reference | None = None,
    *,
    generation: int | None = None,
    elite: Mapping[str, float] | None = None,
    team: str = "first",
) -> str:
    """The text of a controller or of a run's records. With `out`, it is saved there too."""
    text = io.StringIO()
    write_export(source, format, nullcontext(text), generation, elite, team)
    if out is not None:
        with new_text_file(as_path(out)) as file:
            file.write(text.getvalue())
    return text.getvalue()


def write_export(
    source: Reference | Champion,
    format: str,
    output: AbstractContextManager[TextIO],
    generation: int | None,
    elite: Mapping[str, float] | None,
    team: str,
) -> None:
    """`output` is opened only once nothing stands in the way."""
    format = str(format).lower()
    if format in CONTROLLER_FORMATS:
        champion = champion_with(source, (), generation, elite).of_team(team)
        if format != "json" and isinstance(champion.network, PolicyNetwork):
            raise InputError("a policy's code is your own; --format json gives the genes for it")
        text = CONTROLLER_FORMATS[format](champion)
        with output as file:
            file.write(text)
    elif format in RECORD_FORMATS:
        if (generation, elite, team) != (None, None, "first") or isinstance(source, Champion):
            option = "--elite" if elite else "--generation" if team == "first" else "--team"
            raise InputError(f"{option} picks a controller; a CSV has all of a run's records")
        with Run(as_path(source)) as run:
            rows = records(run, format)
            with output as file:
                write_csv(file, rows)
    else:
        hint = suggestion(format, [*CONTROLLER_FORMATS, *RECORD_FORMATS])
        raise InputError(f"there is no format {format!r}. {hint}")


def records(run: Run, format: str) -> Rows:
    if format == "traces" and not run.port:
        raise InputError(f"{run.path} ran offline, and only tethered trials are recorded")
    if format == "archive":
        run.needed_archive()
    return RECORD_FORMATS[format](run)
