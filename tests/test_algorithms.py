from pathlib import Path

import numpy as np
import pytest

import khevo
from khevo.host.controllers import connection_counts
from khevo.host.runs.champions import open_champion
from khevo.host.runs.evolution import Evolution
from khevo.host.tasks import Outcome, simulate
from reference import Brain
from support import CONTROLLERS, experiment

SPHERE = {"task.name": "function", "task.function": "ellipsoid"}
ALGORITHMS = [
    {"name": "es"},
    {"name": "es", "plus": True, "step_sizes": "per-gene", "population": 12},
    {"name": "es", "recombination": "none", "parents": 1},
    {"name": "ga", "population": 30},
    {"name": "ga", "population": 31, "selection": "ranking", "crossover": "two-point"},
    {
        "name": "ga",
        "population": 30,
        "selection": "truncation",
        "crossover": "uniform",
        "coding": "gray",
    },
    {"name": "ga", "population": 30, "coding": "bits", "selection": "truncation"},
    {"name": "simple-ea", "population": 25},
    {"name": "cellular-ea", "population": 25},
    {"name": "cellular-ea", "population": 25, "neighbourhood": "von-neumann"},
    {"name": "random", "population": 25},
    {"name": "cma"},
    {"name": "cma", "mirrored": True, "min_step_size": 0.05},
    {"name": "growing-es", "population": 20},
]


def on_the_ellipsoid(algorithm, generations):
    growing = {"controller.name": "growing"} if algorithm["name"] == "growing-es" else {}
    return SPHERE | growing | {"algorithm": algorithm, "stop.generations": generations}


@pytest.mark.parametrize("algorithm", ALGORITHMS, ids=lambda a: "-".join(map(str, a.values())))
def test_every_algorithm_improves_repeats_and_resumes(algorithm):
    def evolve(generations, seed=3):
        return khevo.evolve(
            "salomon-constrained", on_the_ellipsoid(algorithm, generations), seed=seed
        )

    whole = evolve(80)
    history = list(whole.history())
    # Random search cannot leave the first generation's range, which lacks the optimum.
    share = {"random": 0.95, "growing-es": 0.9}.get(algorithm["name"], 0.3)
    share = 0.8 if algorithm.get("coding") == "bits" else share  # plain binary has a cliff at 0
    assert history[-1].best > share * history[0].best
    assert history == list(evolve(80).history()) != list(evolve(80, seed=4).history())
    resumed = evolve(1)
    for generations in (2, 37, 80):
        resumed = khevo.resume(resumed.path, {"stop.generations": generations})
    assert list(resumed.history()) == history
    np.testing.assert_array_equal(resumed.champion, whole.champion)


@pytest.mark.parametrize(
    "hidden", [1, 14]
)  # with many genes it decomposes its matrix only at times
def test_cma_resumes_to_the_same_bits_at_its_floor_and_with_many_genes(hidden):
    changes = {"controller": {"name": "leaky", "hidden": hidden}, "algorithm.min_step_size": 0.19}
    whole = khevo.evolve("corridor", changes | {"stop.generations": 40}, seed=1)
    resumed = khevo.evolve("corridor", changes | {"stop.generations": 1}, seed=1)
    for generations in (2, 3, 17, 18, 40):
        khevo.resume(resumed.path, {"stop.generations": generations})
    assert list(resumed.history()) == list(whole.history())


@pytest.mark.parametrize("task", ["khepera", "phototaxis", "function"])
@pytest.mark.parametrize("controller", [name for name in CONTROLLERS if name != "growing"])
def test_any_controller_works_with_any_algorithm_on_any_task(task, controller):
    for algorithm in ALGORITHMS[:-1]:
        changes = CONTROLLERS[controller] | {"task.name": task, "algorithm": algorithm}
        changes |= {"stop.generations": 3} | ({} if task == "function" else {"task.steps": 20})
        e = experiment(changes)
        evolution = Evolution(e)
        evolution.run_to_end(simulate(e))
        assert evolution.latest.mean <= evolution.latest.best + 1e-9
        assert evolution.champion.shape == (e.network.weight_count,)


def test_the_papers_es_learns_to_lap_the_corridor():
    retests = [khevo.evolve("salomon-constrained", seed=s).retests()[-1] for s in range(1, 31)]
    assert sum(retest.laps > 2 for retest in retests) >= 8  # 57% do


def test_the_frugal_method_matches_it_in_a_tenth_of_the_time():
    def medians(name, changes):
        runs = [
            khevo.evolve(name, {"task.reset": "recover"} | changes, seed=s) for s in range(1, 42)
        ]
        return np.median(
            [(run.retests()[-1].mean, run.latest().robot_seconds) for run in runs], axis=0
        )

    paper, frugal = (
        medians("salomon-constrained", {}),
        medians("corridor", {"stop.robot_minutes": 6.7}),
    )
    assert frugal[0] >= 0.97 * paper[0] and frugal[1] <= paper[1] / 10


def test_the_constrained_controller_is_a_mirror():
    left, right = experiment().build_controller().express(np.arange(9.0)).reshape(2, 9)
    assert left[0] == right[0]
    assert all(left[i] == right[(14 - i) % 8 + 1] for i in range(1, 9))


def test_a_run_starts_from_anothers_champion():
    first = khevo.evolve("salomon-constrained", seed=1)
    for name in ("salomon-unconstrained", "growing"):
        second = khevo.evolve(name, {"start_from": first.path, "stop.generations": 1}, seed=2)
        neurons = open_champion(second.path).neurons[-2:]
        np.testing.assert_array_equal(
            [neuron[:9] for neuron in neurons], first.champion.reshape(2, 9)
        )
    with pytest.raises(khevo.InputError, match="cannot become"):
        khevo.evolve("phototaxis", {"start_from": first.path})


def test_a_growing_network_grows_a_unit_where_it_needs_one():
    """No line can tell whether exactly one of two inputs is on."""

    def solved(seed):
        changes = {
            "task.name": "phototaxis",
            "controller.connection_cost": 0.002,
            "stop.generations": 250,
        }
        evolution = Evolution(experiment(changes, "growing", seed))
        network = evolution.controller.network

        def error(weights):
            brain = Brain(network, weights)
            cases = (([0, 0], -1), ([0, 1], 1), ([1, 0], 1), ([1, 1], -1))
            return sum((brain.think(np.array(x, float))[0] - y) ** 2 for x, y in cases)

        while not evolution.finished:
            weights = evolution.ask()
            if evolution.generation == 1:
                assert not weights[:, : 3 * network.hidden].any()
            evolution.tell(Outcome(-np.array([error(row) for row in weights]), 0, 0))
            if error(evolution.champion) < 1:  # without a hidden unit the least is above 2.6
                return evolution.champion[: 3 * network.hidden].any()
        return False

    assert any(solved(seed) for seed in (1, 2, 3))


def test_a_growing_network_sheds_what_it_does_not_need():
    open_floor = {
        "arena": {"name": "open", "walls": [], "start": [0, 0, 0]},
        "stop.generations": 150,
    }
    run = khevo.evolve("growing", open_floor | {"task.trials": 1}, seed=1)
    assert connection_counts(run.experiment.network, run.kept_champion(1)[1]) == 16
    assert connection_counts(run.experiment.network, run.champion) <= 3
    assert run.retests()[-1].mean > 180


class Climber(khevo.Algorithm):
    def ask(self):
        if not len(self.fitness):
            return self.layout.first(self.rng, 8)
        return self.champion + self.rng.normal(0, 0.1, (8, self.layout.size))


def test_a_users_algorithm_plugs_in_and_resumes():
    whole = khevo.evolve(changes=SPHERE | {"stop.generations": 40}, seed=1, algorithm=Climber)
    part = khevo.evolve(
        changes=SPHERE | {"stop.generations": 9}, seed=1, algorithm=Climber, out="p"
    )
    with pytest.raises(khevo.InputError, match="'Climber' is not built in"):
        khevo.resume("p", {"stop.generations": 40})
    khevo.resume(Path("p"), {"stop.generations": 40}, algorithm=Climber)
    assert list(part.history()) == list(whole.history())
    assert whole.latest().best > 0.1 * next(whole.history()).best
