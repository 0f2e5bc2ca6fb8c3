"""A controller as one C89 file with no allocation, in floating or fixed point."""

import math
from collections.abc import Iterable
from textwrap import fill

import numpy as np

from ...fastcore import Wiring
from ..base.errors import InputError
from ..runs.champions import Champion
from .blueprint import Blueprint, Input

FULL_SCALE = 1023  # of a fixed-point reading
ONE = 1 << 15
WEIGHT_BITS = range(16, 11, -1)  # after the point; with fewer, rounding could cost a speed unit
READING_SHIFT = 5  # 1023 becomes nearly ONE, exactly; the weights make up the difference
TABLE_STEPS, TABLE_END = 32, 12  # the sigmoid's samples in each unit, and where it reaches ONE

FLOATING = {
    "head": """\
#include <math.h>

typedef float khevo_number;
#define KHEVO_ONE 1.0f
""",
    "times": """\
static khevo_number times(khevo_number weight, khevo_number value)
{
    return weight * value;
}
""",
    "sigmoid": """\
static khevo_number sigmoid_of(khevo_number x)
{
    return x < -40 ? 0.0f : (khevo_number)(1 / (1 + exp(-x)));
}
""",
    "clip": """\
static khevo_number clip_of(khevo_number x)
{
    return x > 1 ? 1.0f : x < -1 ? -1.0f : x;
}
""",
}
FIXED = {
    "head": """\
/* Whole numbers of at most 32 bits only. Values count in 1/KHEVO_ONE, weights in 1/WEIGHT_ONE. */
typedef long khevo_number;
#define KHEVO_ONE 32768L
#define WEIGHT_ONE (1L << WEIGHT_BITS)
""",
    "times": """\
/* On magnitudes, since C89 leaves the rounding of negative numbers open. */
static khevo_number times(khevo_number weight, khevo_number value)
{
    long w = weight < 0 ? -weight : weight, v = value < 0 ? -value : value;
    long product = (w >> 15) * v + (((w & 32767L) * v + 16384) >> 15);
    return (weight < 0) == (value < 0) ? product : -product;
}
""",
    "sigmoid": f"""\
static khevo_number sigmoid_of(khevo_number x)
{{
    long size = x < 0 ? -x : x, y = KHEVO_ONE, at, part;
    if (size < {TABLE_END} * WEIGHT_ONE) {{
        at = size * {TABLE_STEPS} >> WEIGHT_BITS;
        part = size * {TABLE_STEPS} & (WEIGHT_ONE - 1);
        y = (long)(SIGMOID[at + 1] - SIGMOID[at]) * part + WEIGHT_ONE / 2;
        y = SIGMOID[at] + (y >> WEIGHT_BITS);
    }}
    return x < 0 ? KHEVO_ONE - y : y;
}}
""",
    "clip": """\
static khevo_number clip_of(khevo_number x)
{
    long size = x < 0 ? -x : x;
    size = size >= WEIGHT_ONE ? KHEVO_ONE : size * KHEVO_ONE >> WEIGHT_BITS;
    return x < 0 ? -size : size;
}
""",
}
TANH = """\
static khevo_number tanh_of(khevo_number x)
{
    return 2 * sigmoid_of(2 * x) - KHEVO_ONE;
}
"""

LEAKS = """\
/* How much of the way to its new value each neuron goes. */
static const khevo_number LEAKS[] = {{
{leaks}
}};
"""

SOURCE = """\
/* {title}
 *
 * Call khevo_reset once, and then khevo_step every 100 ms.
 * readings: {readings_text}.
 * speeds: left and right, in {speed_unit}.
 */
{head}
#define KHEVO_INPUTS {inputs}
#define KHEVO_UNITS {units} /* hidden units, then the left and the right wheel */

typedef {reading_type} khevo_reading;
typedef struct {{
    khevo_number value[KHEVO_INPUTS + KHEVO_UNITS];
    unsigned long dither;
}} khevo_state;

/* For each neuron, its bias and then its weights. */
static const khevo_number WEIGHTS[] = {{
{weights}
}};

{arithmetic}
static void update(khevo_number *units, int unit_count, const khevo_number *sources,
                   int source_count, const khevo_number *weight,
                   khevo_number (*activation)(khevo_number))
{{
    khevo_number total[KHEVO_UNITS];
    int unit, source;
    for (unit = 0; unit < unit_count; unit++) {{
        total[unit] = *weight++;
        for (source = 0; source < source_count; source++)
            total[unit] += times(*weight++, sources[source]);
    }}
    for (unit = 0; unit < unit_count; unit++)
        {assignment};
}}

void khevo_reset(khevo_state *state)
{{
    int i;
    for (i = 0; i < KHEVO_INPUTS + KHEVO_UNITS; i++)
        state->value[i] = 0;
    state->dither = 1;
}}

/* One step, with the speeds unrounded and multiplied by KHEVO_ONE. */
void khevo_think(khevo_state *state, const khevo_reading *readings, khevo_number *speeds)
{{
    khevo_number *value = state->value;
    int i;
{body}
    for (i = 0; i < 2; i++)
        speeds[i] = {speed};
}}

/* One step, with the speeds dithered and rounded down, as they were during evolution. */
void khevo_step(khevo_state *state, const khevo_reading *readings, int *speeds)
{{
    khevo_number exact[2];
    int i;
    khevo_think(state, readings, exact);
    for (i = 0; i < 2; i++) {{
        state->dither = (state->dither * 1664525UL + 1013904223UL) & 0xFFFFFFFFUL;
        exact[i] += 128 * KHEVO_ONE + (khevo_number)(state->dither >> 17) * KHEVO_ONE / 32768L;
        speeds[i] = (int)(exact[i] / KHEVO_ONE) - 128;
    }}
}}
"""


def c_source(champion: Champion, fixed_point: bool = False) -> str:
    plan = Blueprint(champion)
    parts, activations = FIXED if fixed_point else FLOATING, {x.activation for x in plan.layers}
    head, arithmetic, readings_text = parts["head"], [parts["times"]], plan.terminals.readings_text
    if activations - {"clip"}:
        arithmetic += [*([_sigmoid_table()] if fixed_point else []), parts["sigmoid"]]
    arithmetic += [TANH] * ("tanh" in activations) + [parts["clip"]] * ("clip" in activations)

    assignment = "units[unit] = activation(total[unit])"
    if champion.network.wiring == Wiring.LEAKY:
        shares = champion.network.leak_shares
        leaks = _listed(
            f"{round(share * ONE)}L" if fixed_point else f"{share}f" for share in shares
        )
        arithmetic.append(LEAKS.format(leaks=leaks))
        assignment = "units[unit] += times(activation(total[unit]) - units[unit], LEAKS[unit])"

    drive = "value[KHEVO_INPUTS + KHEVO_UNITS - 2 + i]"
    drive = f"2 * {drive} - KHEVO_ONE" if plan.outputs_are_shares else drive
    if fixed_point:
        bits, neurons = _fixed_weights(plan)
        head = f"#define WEIGHT_BITS {bits}\n{head}"
        body = [f"for (i = 0; i < KHEVO_INPUTS; i++) value[i] = readings[i] * {2**READING_SHIFT}L;"]
        speed = f"times({round(plan.terminals.top_speed * ONE)}L, {drive})"
        readings_text += f", from 0 to {FULL_SCALE} for 0 to 1" * (
            not plan.terminals.whole_readings
        )
    else:
        neurons = [[f"{weight!s}f" for weight in neuron] for neuron in champion.neurons]
        body = [
            f"value[{i}] = {f'{offset} + ' * bool(offset)}readings[{i}] / {divisor}.0f;"
            for i, (divisor, offset) in enumerate(plan.inputs)
        ]
        speed = f"{float(plan.terminals.top_speed)}f * ({drive})"
    body += [
        f"update(value + {x.units.start}, {len(x.units)}, value + {x.sources.start}, "
        f"{len(x.sources)}, WEIGHTS + {x.first_weight}, {x.activation}_of);"
        for x in plan.layers
    ]
    return SOURCE.format(
        title=plan.title,
        readings_text=readings_text,
        speed_unit=plan.terminals.speed_unit,
        head=head,
        inputs=len(plan.inputs),
        units=len(neurons),
        reading_type="float" if (not plan.terminals.whole_readings) and not fixed_point else "int",
        weights=",\n".join(map(_listed, neurons)),
        arithmetic="\n".join(arithmetic),
        body="\n".join(f"    {line}" for line in body),
        speed=speed,
        assignment=assignment,
    )


def _listed(numbers: Iterable[str]) -> str:
    return fill(", ".join(numbers), 96, initial_indent="    ", subsequent_indent="    ")


def _sigmoid_table() -> str:
    steps = range(TABLE_STEPS * TABLE_END + 1)
    samples = _listed(str(round(ONE / (1 + math.exp(-step / TABLE_STEPS)))) for step in steps)
    return f"static const unsigned short SIGMOID[] = {{\n{samples}\n}};\n"


def _fixed_weights(plan: Blueprint) -> tuple[int, list[list[str]]]:
    """The inputs' scaling is folded into the weights, so that readings enter without rounding."""
    inputs = (
        [Input(FULL_SCALE, 0)] * len(plan.inputs)
        if (not plan.terminals.whole_readings)
        else plan.inputs
    )
    divisors, offsets = np.array(inputs).T
    neurons = [neuron.astype(np.float64) for neuron in plan.champion.neurons]
    for neuron, sources in zip(neurons, plan.champion.network.sources, strict=True):
        if sources.start == 0:
            from_inputs = neuron[1 : 1 + len(inputs)]
            neuron[0] += from_inputs @ offsets
            from_inputs *= (ONE >> READING_SHIFT) / divisors
    largest_sum = max(np.abs(neuron).sum() for neuron in neurons)
    # Half the range of a long, since tanh doubles its argument.
    bits = next((bits for bits in WEIGHT_BITS if largest_sum * 2**bits < 2**30 - 2**10), None)
    if bits is None:
        raise InputError(
            f"a neuron's weights add up to {largest_sum:.3g}, and fixed point holds "
            f"{2 ** (30 - WEIGHT_BITS[-1]):,}; use --format c"
        )
    return bits, [[f"{round(weight * 2**bits)}L" for weight in neuron] for neuron in neurons]
