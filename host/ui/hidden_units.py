"""What a controller's hidden units did in a trial, worked out again from its readings."""

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from ...fastcore import Brain
from ...sim import Trace
from ..runs.champions import Champion
from .charts import bar, signed_bar

NAME_WIDTH, BAR_WIDTH, NUMBER_WIDTH = 4, 9, 7


def hidden_activity(champion: Champion, trace: Trace) -> dict[str, NDArray[np.float64]]:
    """Each unit that has a weight, at each step. Empty if the trace lacks one of its inputs."""
    network, inputs = champion.network, champion.experiment.terminals.inputs
    if not network.hidden or any(each.channel not in trace.channels for each in inputs):
        return {}
    fed = [each.offset + trace[each.channel][0, :, each.column] / each.divisor for each in inputs]
    brain, steps = Brain(network, champion.weights), []
    for values in np.transpose(fed).tolist():
        brain.think(values)
        steps.append(brain.hidden)
    names, wired = champion.unit_names[network.inputs : -2], champion.weight_table()[0]
    return {
        name: row for name, row in zip(names, np.transpose(steps), strict=True) if name in wired
    }


def hidden_rows(
    activity: dict[str, NDArray[np.float64]], step: int, width: int, height: int, ascii_only: bool
) -> list[Text]:
    """A bar for each, in as many columns as it takes; nothing if they do not all fit."""
    if not activity or height < 2:
        return []
    columns = -(-len(activity) // (height - 1))
    if columns * (NAME_WIDTH + BAR_WIDTH) > width:
        return []
    numbered = columns * (NAME_WIDTH + BAR_WIDTH + NUMBER_WIDTH) <= width
    signed = any(values.min() < 0 for values in activity.values())
    cells = []
    for name, values in activity.items():
        share = values[step] / max(np.abs(values).max(), 1)
        if signed:
            gauge = signed_bar(share, BAR_WIDTH // 2, ascii_only)
        else:
            gauge = bar(share, BAR_WIDTH, "green", ascii_only)
        figure = f"{values[step]:{NUMBER_WIDTH - 1}.2f} " if numbered else ""
        cells.append(Text.assemble((f"{name:>{NAME_WIDTH - 1}} ", "dim"), gauge, figure))
    rows = [Text.assemble(*cells[at : at + columns]) for at in range(0, len(cells), columns)]
    return [Text("hidden units", "dim"), *rows]
