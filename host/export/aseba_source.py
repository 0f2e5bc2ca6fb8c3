"""A controller as an Aseba program, which a Thymio runs with no cable.

Aseba has only 16-bit whole numbers, so values count in 1/ONE. Its `math.dot` and `math.muldiv`
work in 32 bits inside, and do all the multiplying.
"""

from collections.abc import Iterator, Sequence
from textwrap import fill, indent
from xml.sax.saxutils import escape

import numpy as np

from ...protocol.timing import PERIOD_MS
from ..base.errors import InputError
from ..runs.champions import Champion
from .blueprint import Blueprint, Pass

VALUE_BITS = 11
ONE = 1 << VALUE_BITS
WEIGHT_BITS = range(14, 5, -1)  # after the point; with fewer, rounding would show in the speeds
SATURATED = 4  # tanh is within 1/ONE or so of 1 from here on
VARIABLES = {"proximity": "prox.horizontal", "floor": "prox.ground.delta"}
# A Thymio holds 1534 words of program, and may kill an event after 1000 instructions.
MAX_WEIGHTS, MAX_UPDATES, MAX_PASSES = 220, 16, 3

FILE = """\
<!DOCTYPE aesl-source>
<network>
<node nodeId="1" name="thymio-II">
{program}</node>
</network>
"""
PROGRAM = """\
# {title}
# The robot drives as soon as this runs. The centre button pauses it, and starts it again.
# Values count in 1/{one}, and weights in 1/{weight_one}.

# For each neuron, its bias and then its weights.
var weights[] = [
{weights}
]
var value[{values}] # the inputs, the hidden units, then the left and the right wheel
var seen[{seen}] # 1, for the bias, and then what a layer sees
var total[{width}]
var work[{width}]
var limit[{width}]
var owed[{width}] # to a leaky neuron, from rounding its last change
var whole
var driving = 1

call math.fill(value, 0)
call math.fill(total, 0)
call math.fill(owed, 0)
seen[0] = {one}

{subroutines}
onevent button.center
    if button.center == 1 then
        driving = 1 - driving
    end

onevent prox # ten times a second
{step}
"""
CLIP = """\
sub clip # keep the totals within the limit
    call math.min(total, total, limit)
    call math.fill(work, 0)
    call math.sub(limit, work, limit)
    call math.max(total, total, limit)
"""
TANH = """\
sub tanh # x / (1 + x^2 / (3 + x^2 / (5 + ...))), after Lambert
    call math.fill(limit, {saturated})
    callsub clip
    call math.fill(work, {deepest})
{fractions}
    call math.fill(limit, {one})
    call math.muldiv(total, total, limit, work)
"""


def aseba_source(champion: Champion) -> str:
    """As an .aesl file, for Aseba Studio."""
    plan, robot = Blueprint(champion), champion.experiment.robot
    if robot is None or robot.protocol != "thymio":
        raise InputError(
            "only a Thymio runs Aseba, and this controller was not evolved for one. Evolve with "
            "--set robot.profile=thymio."
        )
    if any(layer.activation == "relu" for layer in plan.layers):
        raise InputError("a relu neuron's value has no limit, and Aseba's numbers have 16 bits")
    if plan.terminals.period_ms != PERIOD_MS:
        raise InputError(
            f"a Thymio reads its sensors every {PERIOD_MS} ms, and task.period_ms differs"
        )
    _require_room(plan)
    bits, neurons = _whole_weights(champion.neurons)
    width = max(len(layer.units) for layer in plan.layers)
    step = [*_read_inputs(champion)]
    for layer in plan.layers:
        step += _update(layer, bits, champion.network.leak_shares, len(plan.inputs))
    step += _drive(plan, len(plan.inputs) + len(neurons) - 2)
    program = PROGRAM.format(
        title=plan.title,
        one=ONE,
        weight_one=1 << bits,
        weights=",\n".join(indent(fill(", ".join(map(str, row)), 90), "    ") for row in neurons),
        values=len(plan.inputs) + len(neurons),
        seen=1 + max(len(layer.sources) for layer in plan.layers),
        width=width,
        subroutines="\n".join(_subroutines(plan)),
        step=indent("\n".join(step), "    "),
    )
    return FILE.format(program=escape(program))


def _require_room(plan: Blueprint) -> None:
    for count, most, what in (
        (plan.champion.network.weight_count, MAX_WEIGHTS, "weights"),
        (sum(len(layer.units) for layer in plan.layers), MAX_UPDATES, "neuron updates in a step"),
        (len(plan.layers), MAX_PASSES, "layers or sweeps"),
    ):
        if count > most:
            raise InputError(
                f"this controller has {count} {what}, and a Thymio has room for {most}. Evolve a "
                "smaller one."
            )


def _whole_weights(neurons: Sequence[np.ndarray]) -> tuple[int, list[list[int]]]:
    """With as many bits as let each weight fit 16, and each sum 32 with inputs of up to 2."""
    largest = max(np.abs(neuron).max() for neuron in neurons)
    largest_sum = max(np.abs(neuron).sum() for neuron in neurons)
    for bits in WEIGHT_BITS:
        if largest * 2**bits < 2**15 - 1 and largest_sum * 2**bits * 2 * ONE < 2**31:
            return bits, [[round(float(w) * 2**bits) for w in neuron] for neuron in neurons]
    raise InputError(
        f"this controller has a weight of {largest:.3g}, and Aseba's 16 bits hold up to "
        f"{2 ** (15 - WEIGHT_BITS[-1]) - 1}"
    )


def _subroutines(plan: Blueprint) -> Iterator[str]:
    yield CLIP
    if any(layer.activation != "clip" for layer in plan.layers):
        fractions = (
            f"    call math.muldiv(work, total, total, work)\n"
            f"    call math.addscalar(work, work, {odd * ONE})"
            for odd in (9, 7, 5, 3, 1)
        )
        yield TANH.format(
            saturated=SATURATED * ONE, deepest=11 * ONE, fractions="\n".join(fractions), one=ONE
        )


def _read_inputs(champion: Champion) -> Iterator[str]:
    for at, each in enumerate(champion.experiment.terminals.inputs):
        if each.channel not in VARIABLES:
            raise InputError(f"this controller reads {each.channel} sensors, which a Thymio lacks")
        reading = f"{VARIABLES[each.channel]}[{each.column}]"
        yield f"call math.muldiv(value[{at}], {reading}, {ONE}, {round(each.divisor)})"
        if each.offset:
            yield f"value[{at}] += {round(each.offset * ONE)}"


def _update(layer: Pass, bits: int, leaks: Sequence[float], inputs: int) -> Iterator[str]:
    """A total that is too large for 16 bits would wrap, so its whole part is looked at first."""
    count = len(layer.sources)
    if layer.activation == "sigmoid":  # which is (1 + tanh(x / 2)) / 2
        bits += 1
    yield f"call math.copy(seen[1:{count}], value[{layer.sources[0]}:{layer.sources[-1]}])"
    for at in range(len(layer.units)):
        first = layer.first_weight + at * (1 + count)
        vectors = f"weights[{first}:{first + count}], seen[0:{count}]"
        yield f"call math.dot(total[{at}], {vectors}, {bits})"
        yield f"call math.dot(whole, {vectors}, {bits + VALUE_BITS})"
        yield f"if abs whole > {SATURATED} then"
        yield f"    total[{at}] = whole / abs whole * {SATURATED * ONE}"
        yield "end"
    if layer.activation == "clip":
        yield from (f"call math.fill(limit, {ONE})", "callsub clip")
    else:
        yield "callsub tanh"
    for at, unit in enumerate(layer.units):
        new = f"(total[{at}] + {ONE}) / 2" if layer.activation == "sigmoid" else f"total[{at}]"
        if (leak := leaks[unit - inputs]) == 1:
            yield f"value[{unit}] = {new}"
        else:
            yield f"whole = {new} - value[{unit}] + owed[{at}]"
            yield f"value[{unit}] += whole / {round(1 / leak)}"
            yield f"owed[{at}] = whole % {round(1 / leak)}"


def _drive(plan: Blueprint, first_output: int) -> Iterator[str]:
    for unit, side in enumerate(("left", "right"), first_output):
        drive = f"2 * value[{unit}] - {ONE}" if plan.outputs_are_shares else f"value[{unit}]"
        speed = f"driving * {round(plan.terminals.top_speed)}"
        yield f"call math.muldiv(motor.{side}.target, {drive}, {speed}, {ONE})"
