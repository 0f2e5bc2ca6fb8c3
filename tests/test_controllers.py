import numpy as np
import pytest

import khevo
from khevo.fastcore import Brain
from khevo.host.runs.champions import Champion
from support import experiment

ACTIVATIONS = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "clip": lambda x: x.clip(-1, 1),
}


def feed_forward(**table):
    return experiment({"controller": {"name": "feed-forward"} | table})


@pytest.mark.parametrize("output", ["tanh", "sigmoid", "clip"])
@pytest.mark.parametrize(
    ("layers", "activation"), [([], "tanh"), *(([5, 1, 3], name) for name in ACTIVATIONS)]
)
def test_a_feed_forward_network_is_its_matrices(layers, activation, output):
    network = feed_forward(layers=layers, activation=activation, output_activation=output).network
    rng = np.random.default_rng(2)
    sizes = zip([*layers, 2], [8, *layers], strict=True)
    matrices = [rng.normal(0.2, 0.7, (units, 1 + sources)) for units, sources in sizes]
    brain = Brain(network, np.concatenate([m.ravel() for m in matrices], dtype=np.float32))
    for inputs in rng.uniform(-1, 1, (20, 8)):
        values = inputs
        for matrix, name in zip(matrices, [*[activation] * len(layers), output], strict=True):
            values = ACTIVATIONS[name](matrix[:, 0] + matrix[:, 1:] @ values)
        drive = 2 * values - 1 if output == "sigmoid" else values
        np.testing.assert_allclose(brain.think(inputs), drive, atol=2e-5)


def test_its_first_weights_shrink_with_their_number():
    e = feed_forward(layers=[3, 12])
    layout = e.build_controller().layout
    rows = [[0] + [(3 / count) ** 0.5] * count for count in [8] * 3 + [3] * 12 + [12] * 2]
    np.testing.assert_allclose([layout.high, -layout.low], [np.concatenate(rows)] * 2)
    assert Champion(e, np.float32(layout.high)).units_in_use == 15


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"layers": [200, 57]}, "limit is 256"),
        ({"layers": [0]}, ">= 1"),
        ({"layers": [], "activation": "relu"}, "has no effect"),
        ({"output_activation": "relu"}, "is unknown"),
    ],
)
def test_layers_that_cannot_work_are_refused(table, cause):
    with pytest.raises(khevo.InputError, match=cause):
        feed_forward(**table)


def test_it_starts_only_from_the_same_layers():
    changes = {"controller": {"name": "feed-forward", "layers": [2, 4]}, "stop.generations": 1}
    first = khevo.evolve("salomon-constrained", changes, out="first")
    second = khevo.evolve("salomon-constrained", changes | {"start_from": "first"})
    np.testing.assert_array_equal(second.champion, first.champion)
    with pytest.raises(khevo.InputError, match=r"2 tanh, 4 tanh, 2 tanh cannot .* 4 tanh, 2 tanh,"):
        experiment(changes | {"start_from": "first", "controller.layers": [4, 2]})


def test_a_symmetric_controller_objects_to_a_start_that_it_would_average():
    symmetric = experiment().build_controller()
    weights = np.float64(symmetric.express(np.arange(9) / 7))
    assert not list(symmetric.starting_from(symmetric.network, weights).objections())
    weights[3] += 0.5
    [objection] = symmetric.starting_from(symmetric.network, weights).objections()
    assert "controller.symmetric = false" in objection
