"""Print what a run or a study holds."""

from ..runs import Run
from ..ui.arena_view import arena_picture
from ..ui.elites import one_to_picture
from ..ui.lines import print_generations
from ..ui.refresh import has_screen
from ..ui.screen import make_console
from ..ui.summary import next_commands, result_lines
from .arguments import Reference, as_path

TERMINAL_HISTORY_ROWS = 12
PICTURE_WIDTH, PICTURE_HEIGHT = 56, 14


def show(file: Reference, *, as_json: bool = False) -> None:
    """Print a run's history and summary, or a study's results."""
    from ..studies import open_run_or_study

    with open_run_or_study(as_path(file)) as run:
        if not isinstance(run, Run):
            from ..ui.study_view import print_study

            print_study(run, as_json)
            return
        sampled = has_screen() and not as_json
        rows = run.sampled_history(TERMINAL_HISTORY_ROWS) if sampled else run.history()
        print_generations(rows, as_json, bool(run.port))
        if not as_json:
            print_result(run)


def print_result(run: Run) -> None:
    """The champion's trail, the figures, and what to try next."""
    console = make_console()
    if run.latest().generation and not run.port and (scene := one_to_picture(run).scene()):
        ascii_only = console.options.ascii_only or not console.is_terminal
        width = min(console.width, PICTURE_WIDTH)
        console.print(*arena_picture(scene, width, PICTURE_HEIGHT, ascii_only), sep="\n")
    for number, line in enumerate(result_lines(run)):
        console.print(line, style="" if number else "bold", soft_wrap=not console.is_terminal)
    for number, command in enumerate(next_commands(run)):
        console.print(f"{'' if number else 'Next:':6}{command}", style="cyan", soft_wrap=True)
