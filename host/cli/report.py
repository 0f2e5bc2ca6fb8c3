"""khevo report"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options

COMPARISONS_SHOWN = 12


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser, "a run or study file")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: NAME-report")


def run(arguments: Namespace) -> None:
    from ..base.files import refuse_existing, unused_path
    from ..base.text import printable
    from ..runs import Run
    from ..studies import open_run_or_study
    from ..ui.study_view import print_results
    from ..ui.summary import result_lines
    from ..ui.tables import print_table

    folder = arguments.out or unused_path(f"{arguments.file.stem}-report", "")
    with open_run_or_study(arguments.file) as file:
        refuse_existing(folder)
        from ..report import run_report, study_report, write_report
        from ..report.study_tables import comparison_row

        if isinstance(file, Run):
            report = run_report(file)
            print(*result_lines(file), sep="\n")
        else:
            report, comparisons = study_report(file)
            print_results(file)
            chosen = [c for c in comparisons if c.measure == c.first.headline and c.first.is_last]
            if len(chosen) > COMPARISONS_SHOWN:
                chosen.sort(key=lambda comparison: comparison.adjusted_p)
                print(f"The clearest {COMPARISONS_SHOWN} of {len(chosen):,} final comparisons:")
            print_table(map(comparison_row, chosen[:COMPARISONS_SHOWN]))
        write_report(report, folder)
    print(printable(f"The page is {folder / 'index.html'}, beside its figures and CSV files."))
