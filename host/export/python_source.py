"""A controller as a Python module that needs only the standard library."""

from itertools import groupby
from textwrap import fill

from ..runs.champions import Champion
from .blueprint import Blueprint

SOURCE = '''\
"""{title}

Make a Controller, and call its `step` every {period_ms} ms.
readings: {readings_text}.
speeds: left and right, in {speed_unit}.
"""

{imports}

TOP_SPEED = {top_speed}
INPUTS = {inputs}  # each is offset + reading / divisor
NEURONS = [  # a bias, then weights: hidden units, the left wheel, the right wheel
{neurons}
]
LEAKS = {leaks}  # how much of the way to its new value each goes


def sigmoid(x):
    return (1 + math.tanh(x / 2)) / 2


def clip(x):
    return min(max(x, -1.0), 1.0)


def relu(x):
    return max(x, 0.0)


def tanh(x):
    return math.tanh(x)


LAYERS = [  # units that are updated together, their sources, and their activation
{layers}
]


class Controller:
    def __init__(self):
        self.values = [0.0] * (len(INPUTS) + len(NEURONS))

    def think(self, readings):
        """One step, with the speeds unrounded."""
        values = self.values
        if len(readings) != len(INPUTS):
            raise ValueError(f"expected {{len(INPUTS)}} readings, not {{len(readings)}}")
        for index, (divisor, offset) in enumerate(INPUTS):
            values[index] = offset + readings[index] / divisor
        for units, sources, activation in LAYERS:
            seen = [1.0] + [values[source] for source in sources]
            for unit in units:
                weights = NEURONS[unit - len(INPUTS)]
                new = activation(sum(w * x for w, x in zip(weights, seen)))
                values[unit] += LEAKS[unit - len(INPUTS)] * (new - values[unit])
        return tuple(TOP_SPEED * {drive} for output in values[-2:])

{step}'''

DITHERED_STEP = '''\
    def step(self, readings):
        """One step, with the speeds dithered and rounded down, as they were during evolution."""
        return tuple(math.floor(speed + random.random()) for speed in self.think(readings))
'''
EXACT_STEP = "    step = think  # this robot's speeds were not rounded during evolution\n"


def python_source(champion: Champion) -> str:
    plan = Blueprint(champion)
    terminals = plan.terminals
    rows = (f"[{', '.join(map(str, neuron))}]," for neuron in champion.neurons)
    return SOURCE.format(
        title=plan.title,
        period_ms=terminals.period_ms,
        readings_text=terminals.readings_text,
        speed_unit=terminals.speed_unit,
        imports="import math\nimport random" if terminals.whole_speeds else "import math",
        top_speed=terminals.top_speed,
        inputs=" + ".join(
            f"[{tuple(kind)}] * {len(list(alike))}" for kind, alike in groupby(plan.inputs)
        ),
        neurons="\n".join(
            fill(row, 96, initial_indent=" " * 4, subsequent_indent=" " * 5) for row in rows
        ),
        leaks=champion.network.leak_shares,
        layers="\n".join(f"    ({x.units}, {x.sources}, {x.activation})," for x in plan.layers),
        step=DITHERED_STEP if terminals.whole_speeds else EXACT_STEP,
        drive="(2 * output - 1)" if plan.outputs_are_shares else "output",
    )
