"""Studies as programs get them."""

from typing import TYPE_CHECKING

from .. import studies
from .run import OpenFile
from .tables import Table, table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Study(OpenFile, studies.Study):
    """A study's file, finished or in progress. Reading it changes nothing."""

    def table(self) -> Table:
        """A row for each condition, seed and budget, as columns."""
        return table_of(
            {"condition": condition.title} | dict(zip(columns, row, strict=True))
            for number, condition in enumerate(self.plan.conditions)
            for columns in [self.measures(number)]
            for row in zip(*columns.values(), strict=True)
        )

    def plot(
        self, ax: "Axes | None" = None, *, measure: str | None = None, section: str | None = None
    ) -> "Axes":
        """A box over the seeds for each condition, at its last budget."""
        from ..report.plots import plot_study

        return plot_study(self, ax, measure=measure, section=section)

    def plot_curves(
        self, ax: "Axes | None" = None, *, section: str | None = None, against: str | None = None
    ) -> "Axes":
        """Each condition's median fitness as the runs went on."""
        from ..report.plots import plot_study_curves

        return plot_study_curves(self, ax, section=section, against=against)

    def __repr__(self) -> str:
        from ..ui.notebook import study_text

        return f"<Study {self.path}, closed>" if self.closed else study_text(self)

    def _repr_html_(self) -> str | None:
        from ..ui.notebook import study_html

        return None if self.closed else study_html(self)
