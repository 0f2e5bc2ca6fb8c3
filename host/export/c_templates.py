"""The text of an exported C file, in floating and in fixed point."""

TABLE_STEPS, TABLE_END = 32, 12  # the sigmoid's samples in each unit, and where it reaches 1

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
    "relu": """\
static khevo_number relu_of(khevo_number x)
{
    return x > 0 ? x : 0.0f;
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
    long product = (w >> 15) * v + (w & 32767L) * (v >> 15);
    product += ((w & 32767L) * (v & 32767L) + 16384) >> 15;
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
    "relu": """\
static khevo_number relu_of(khevo_number x)
{
    return x > 0 ? times(x, KHEVO_ONE * KHEVO_ONE >> WEIGHT_BITS) : 0;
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
 * Call khevo_reset once, and then khevo_step every {period_ms} ms.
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
{scalings}
{updates}
    for (i = 0; i < 2; i++)
        speeds[i] = {speed};
}}

{step}"""

DITHERED_STEP = """\
/* One step, with the speeds dithered and rounded down, as they were during evolution. */
void khevo_step(khevo_state *state, const khevo_reading *readings, int *speeds)
{
    khevo_number exact[2];
    long whole;
    int i;
    khevo_think(state, readings, exact);
    for (i = 0; i < 2; i++) {
        state->dither = (state->dither * 1664525UL + 1013904223UL) & 0xFFFFFFFFUL;
        exact[i] += (khevo_number)(state->dither >> 17) * KHEVO_ONE / 32768L;
        whole = (long)(exact[i] / KHEVO_ONE);
        speeds[i] = (int)(whole * KHEVO_ONE > exact[i] ? whole - 1 : whole);
    }
}
"""
EXACT_STEP = """\
/* The same, since this robot's speeds were not rounded during evolution. */
void khevo_step(khevo_state *state, const khevo_reading *readings, khevo_number *speeds)
{
    khevo_think(state, readings, speeds);
}
"""
