"""Figures and statistics for a run or a study."""

from pathlib import Path
from typing import Literal

from ..base.errors import InputError
from ..base.files import refuse_existing, unused_path
from ..base.text import say
from ..controllers.policy import can_run
from ..runs import Run
from ..studies import open_run_or_study
from .arguments import Reference, as_path, optional_path
from .display import Display, working
from .policies import PolicySource, give_policy_again

COMPARISONS_SHOWN = 12


def report(
    file: Reference,
    out: Reference | None = None,
    *,
    size: Literal["page", "column"] = "page",
    policy: PolicySource | None = None,
    progress: bool | Display = True,
) -> Path:
    """Write a page, with its figures and CSV files, into a new folder. Returns the page's path."""
    path = as_path(file)
    folder = optional_path(out) or unused_path(f"{path.stem}-report", "")
    with working(progress) as display, open_run_or_study(path) as opened:
        refuse_existing(folder)
        from ..report import run_report, study_report, write_report
        from ..report.study_tables import comparison_row
        from ..ui.study_view import print_results
        from ..ui.summary import result_lines
        from ..ui.tables import print_table

        if isinstance(opened, Run):
            give_policy_again(opened.experiment, policy)
            if not can_run(opened.experiment.network):
                say("Files hold no code, so for the policy's trail, give it with --policy.")
            document = run_report(opened)
            if display.is_command:
                print(*result_lines(opened), sep="\n")
        elif policy is not None:
            raise InputError("--policy is for a run's report; a study has none")
        else:
            document, comparisons = study_report(opened)
            chosen = [c for c in comparisons if c.measure == c.first.headline and c.first.is_last]
            if display.is_command:
                print_results(opened)
                if len(chosen) > COMPARISONS_SHOWN:
                    chosen.sort(key=lambda comparison: comparison.adjusted_p)
                    print(f"The clearest {COMPARISONS_SHOWN} of {len(chosen):,} comparisons.")
                if chosen:
                    print("Differences in median fitness at the end, the first less the second:")
                print_table(map(comparison_row, chosen[:COMPARISONS_SHOWN]))
        write_report(document, folder, size)
    return folder / "index.html"
