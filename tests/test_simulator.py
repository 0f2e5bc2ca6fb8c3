"""khevo.Simulator, as an outside optimiser uses it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import khevo
from support import AVOIDER, CONTROLLERS


def test_an_outside_optimiser_gets_fresh_trials_unless_it_names_them():
    simulator = khevo.Simulator("salomon-constrained", {"task.steps": np.int64(100)}, seed=1)
    first, second = simulator.evaluate([AVOIDER]), simulator.evaluate([AVOIDER])
    assert first != second and first == simulator.evaluate([AVOIDER], generation=1)
    assert simulator.steps == 300 and simulator.evaluate(np.empty((0, 9))).shape == (0,)


@given(
    arrays.arrays(arrays.floating_dtypes() | arrays.integer_dtypes(), (3, 18)),
    st.sampled_from([np.s_[:, :9], np.s_[::-1, ::2], np.s_[:1, 9:]]),
    st.sampled_from("CF"),
)
def test_any_array_of_finite_numbers_scores_as_its_clean_copy(whole, part, order):
    simulator, genomes = khevo.Simulator(seed=1), np.array(whole, order=order)[part]
    if not np.isfinite(genomes).all():
        with pytest.raises(khevo.InputError, match="finite"):
            simulator.evaluate(genomes)
        return
    fitness = simulator.evaluate(genomes, 1)
    assert fitness.shape == (len(genomes),) and np.isfinite(fitness).all()
    np.testing.assert_array_equal(fitness, simulator.evaluate(genomes.astype(float).tolist(), 1))


@pytest.mark.parametrize(
    "genomes",
    [
        AVOIDER,
        [[AVOIDER]],
        [AVOIDER[1:]],
        [AVOIDER, [0]],
        np.ones((1, 9), complex),
        [["1"] * 9],
        None,
    ],
)
def test_anything_else_is_refused(genomes):
    with pytest.raises(khevo.InputError, match=r"shape|real numbers"):
        khevo.Simulator().evaluate(genomes)


def test_a_named_generation_repeats_under_recover():
    used, fresh = (khevo.Simulator(changes={"task.reset": "recover"}, seed=1) for _ in range(2))
    unnamed = [used.evaluate([AVOIDER] * 3).tolist() for _ in range(3)]
    assert unnamed[1] != unnamed[2]
    for simulator in used, used, fresh:
        assert simulator.evaluate([AVOIDER] * 3, generation=2).tolist() == unnamed[1]


ROTATED = {"controller.symmetric": False, "rotate": True}


@pytest.mark.parametrize("changes", [*CONTROLLERS.values(), ROTATED])
def test_a_runs_champion_is_retested_and_traced_as_itself(changes):
    changes = changes | {"stop.generations": 3, "retest_trials": 4}
    run = khevo.evolve("salomon-constrained", changes, seed=1, out="run")
    named = khevo.Simulator("salomon-constrained", changes, seed=1)
    for simulator in named, *map(khevo.Simulator, ("run", run, run.experiment)):
        for weights in run.champion, pickle.loads(pickle.dumps(run.champion * 1)):
            assert simulator.retest(weights, 4) == run.retests()[-1]
        assert simulator.trace(run.champion) == khevo.replay(run).trace
    rows = [run.champion] * 2
    np.testing.assert_array_equal(named.evaluate(rows, 1), named.evaluate(np.stack(rows), 1))
    assert isinstance(run.champion.sum(), np.float32)


def test_weights_of_another_network_are_refused():
    run = khevo.evolve(changes=CONTROLLERS["fully-connected"] | {"stop.generations": 1})
    other = khevo.Simulator(changes={"controller.name": "leaky", "controller.hidden": 3})
    assert other.layout.size == len(run.champion)
    with pytest.raises(khevo.InputError, match="another network"):
        other.retest(run.champion)


@pytest.mark.parametrize(
    "changes",
    [{}, {"robot.spread": 1}, {"task.reset": "recover"}, {"more_arenas": [{"name": "lamp"}]}],
)
def test_measures_and_traces_are_of_the_same_trials_in_row_order(changes):
    simulator = khevo.Simulator("salomon-constrained", changes | {"task.trials": 3}, seed=1)
    genomes = np.random.default_rng(1).normal(AVOIDER, 0.3, (70, 9))
    measures, traces = simulator.measure(genomes, 4), simulator.traces(genomes, 4)
    np.testing.assert_array_equal(measures["fitness"], simulator.evaluate(genomes, 4))
    each = {"fitness": traces.step_fitness.sum(axis=1), "end_x_mm": traces.pose[:, -1, 0]}
    for name, values in each.items():
        np.testing.assert_allclose(values.reshape(70, 3).mean(axis=1), measures[name], atol=1e-3)
    np.testing.assert_array_equal(traces.start, traces.pose[:, 0])


def test_a_teams_trace_has_a_row_for_each_robot():
    simulator = khevo.Simulator("clustering", {"task.steps": 4, "task.trials": 1}, seed=1)
    traces = simulator.traces(np.ones((2, simulator.layout.size)))
    table = pd.DataFrame(traces.table()).set_index(["trial", "robot", "step"])
    assert len(table) == 2 * 5 * 4 and table.x[2, 3, 4] == traces.pose[1, 3, 2, 0]


def test_any_genome_can_be_saved_as_a_controller_file():
    simulator = khevo.Simulator("salomon-constrained", ROTATED, seed=1)
    genome = np.random.default_rng(1).normal(size=18)
    assert khevo.score(simulator.save(genome, "mine.json")) == simulator.retest(genome)
    for name, words in ("mine.json", "already exists"), ("mine.txt", "end in .json"):
        with pytest.raises(khevo.InputError, match=words):
            simulator.save(genome, name)


def forward(trace):
    return trace.speed.sum(axis=(1, 2))


def test_a_simulator_can_go_to_another_process():
    simulator = khevo.Simulator(fitness=forward)
    simulator.evaluate([AVOIDER])
    assert pickle.loads(pickle.dumps(simulator)).evaluate([AVOIDER]) == simulator.evaluate(
        [AVOIDER]
    )
