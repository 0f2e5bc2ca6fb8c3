"""A controller as one C89 file with no allocation, in floating or fixed point."""

import math
from collections.abc import Iterable
from textwrap import fill

from ..runs.champions import Champion
from . import c_templates as text
from .blueprint import Blueprint
from .fixed_point import ONE, STAND_IN_SCALE, whole_numbers

LARGEST_INT = 32_767  # that C promises


def c_source(champion: Champion, fixed_point: bool = False) -> str:
    plan = Blueprint(champion)
    terminals = plan.terminals
    drive = "value[KHEVO_INPUTS + KHEVO_UNITS - 2 + i]"
    drive = f"2 * {drive} - KHEVO_ONE" if plan.outputs_are_shares else drive
    numbers = (_in_fixed_point if fixed_point else _in_floating_point)(plan, drive)
    assignment = "units[unit] = activation(total[unit])"
    if champion.network.leaky_units:
        assignment = "units[unit] += times(activation(total[unit]) - units[unit], LEAKS[unit])"
    updates = [
        f"update(value + {x.units.start}, {len(x.units)}, value + {x.sources.start}, "
        f"{len(x.sources)}, WEIGHTS + {x.first_weight}, {x.activation}_of);"
        for x in plan.layers
    ]
    return text.SOURCE.format(
        title=plan.title,
        period_ms=terminals.period_ms,
        speed_unit=terminals.speed_unit,
        inputs=len(plan.inputs),
        units=champion.network.hidden + 2,
        arithmetic="\n".join(_arithmetic(plan, fixed_point)),
        assignment=assignment,
        updates=_statements(updates),
        step=text.DITHERED_STEP if terminals.whole_speeds else text.EXACT_STEP,
        **numbers,
    )


def _in_floating_point(plan: Blueprint, drive: str) -> dict[str, str]:
    scalings = []
    for i, (divisor, offset) in enumerate(plan.inputs):
        share = f"readings[{i}] / {float(divisor)}f"
        scalings.append(f"value[{i}] = {f'{float(offset)}f + {share}' if offset else share};")
    neurons = ([f"{weight!s}f" for weight in neuron] for neuron in plan.champion.neurons)
    return {
        "head": text.FLOATING["head"],
        "readings_text": plan.terminals.readings_text,
        "reading_type": _whole_type(plan) if plan.terminals.whole_readings else "float",
        "weights": ",\n".join(map(_listed, neurons)),
        "scalings": _statements(scalings),
        "speed": f"{float(plan.terminals.top_speed)}f * ({drive})",
    }


def _in_fixed_point(plan: Blueprint, drive: str) -> dict[str, str]:
    bits, neurons, factors = whole_numbers(plan)
    readings_text = plan.terminals.readings_text
    if not plan.terminals.whole_readings:
        scales = ", ".join(f"{largest:g}" for largest in plan.largest_readings)
        readings_text += f".\n * Each is scaled and rounded, so that {STAND_IN_SCALE} stands for "
        readings_text += f"these in turn: {scales}"
    return {
        "head": f"#define WEIGHT_BITS {bits}\n{text.FIXED['head']}",
        "readings_text": readings_text,
        "reading_type": _whole_type(plan),
        "weights": ",\n".join(_listed(f"{weight}L" for weight in neuron) for neuron in neurons),
        "scalings": _statements(
            f"value[{i}] = readings[{i}] * {factor}L;" for i, factor in enumerate(factors)
        ),
        "speed": f"times({round(plan.terminals.top_speed * ONE)}L, {drive})",
    }


def _whole_type(plan: Blueprint) -> str:
    return "long" if max(plan.largest_readings) > LARGEST_INT else "int"


def _arithmetic(plan: Blueprint, fixed: bool) -> list[str]:
    """Only the functions that are used, since compilers warn of the others."""
    parts, used = text.FIXED if fixed else text.FLOATING, {x.activation for x in plan.layers}
    functions = [parts["times"], *(parts[name] for name in ("clip", "relu") if name in used)]
    if used & {"sigmoid", "tanh"}:
        functions += [_sigmoid_table(), parts["sigmoid"]] if fixed else [parts["sigmoid"]]
    if "tanh" in used:
        functions.append(text.TANH)
    if (network := plan.champion.network).leaky_units:
        leaks = (f"{round(x * ONE)}L" if fixed else f"{x}f" for x in network.leak_shares)
        functions.append(text.LEAKS.format(leaks=_listed(leaks)))
    return functions


def _statements(lines: Iterable[str]) -> str:
    return "\n".join(f"    {line}" for line in lines)


def _listed(numbers: Iterable[str]) -> str:
    return fill(", ".join(numbers), 96, initial_indent="    ", subsequent_indent="    ")


def _sigmoid_table() -> str:
    places = (step / text.TABLE_STEPS for step in range(text.TABLE_STEPS * text.TABLE_END + 1))
    samples = _listed(str(round(ONE / (1 + math.exp(-place)))) for place in places)
    return f"static const unsigned short SIGMOID[] = {{\n{samples}\n}};\n"
