import subprocess
import sys
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pytest

import khevo
from khevo.host.algorithms import AlgorithmSettings
from khevo.host.controllers import connection_counts
from khevo.host.runs.champions import open_champion
from khevo.host.runs.evolution import Evolution
from khevo.host.tasks import Outcome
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
    {"name": "cma", "bias_share": 0.2, "min_step_size": 0.05},
    {"name": "openai-es"},
    {"name": "openai-es", "population": 10, "weight_decay": 0.005},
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
    """What an algorithm is told is the fitness of the very genomes that it asked for."""
    changes = CONTROLLERS[controller] | {"task.name": task, "stop.generations": 2}
    changes |= {} if task == "function" else {"task.steps": 20}
    simulator = khevo.Simulator("salomon-constrained", changes, seed=1)
    for algorithm in ALGORITHMS[:-1]:
        told = []
        overheard = partial(overhear, experiment(changes | {"algorithm": algorithm}), told)
        with khevo.evolve("salomon-constrained", changes, seed=1, algorithm=overheard) as run:
            assert run.latest().evaluations == sum(len(genomes) for genomes, _ in told)
        assert len(told) == 2 and not np.array_equal(told[0][0], told[1][0])
        for generation, (genomes, fitness) in enumerate(told, 1):
            np.testing.assert_array_equal(fitness, simulator.evaluate(genomes, generation))


def overhear(settings, told, layout, rng):
    algorithm = settings.algorithm.build(layout, rng)
    tell = algorithm.tell
    algorithm.tell = lambda *heard: (told.append(heard), tell(*heard))
    return algorithm


def test_the_papers_es_learns_to_lap_the_corridor():
    retests = [khevo.evolve("salomon-constrained", seed=s).retests()[-1] for s in range(1, 31)]
    assert sum(retest.laps > 2 for retest in retests) >= 8  # 57% do


def test_the_default_beats_it_on_both_counts_in_ten_minutes():
    def medians(name, changes):
        runs = [
            khevo.evolve(name, {"task.reset": "recover"} | changes, seed=s) for s in range(1, 22)
        ]
        return np.median([(run.retests()[-1].mean, run.retests()[-1].clean) for run in runs], 0)

    paper = medians("salomon-constrained", {})
    default = medians("corridor", {"stop.robot_minutes": 10})
    assert default[0] > paper[0] and default[1] >= 0.95 and paper[1] < 0.5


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
            evolution.tell(Outcome({"fitness": -np.array([error(row) for row in weights])}, 0, 0))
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


class Forgetful(Climber):
    """Its memory is None in every third generation, and SAVED leaves the population out."""

    SAVED = ("memory", "told", "scale")
    memory, told, scale = None, 0, np.float32(0.7)

    def ask(self):
        return super().ask() + (0 if self.memory is None else float(self.scale) * self.memory)

    def tell(self, genomes, fitness):
        super().tell(genomes, fitness)
        self.told, self.scale = self.told + 1, self.scale * 0.9
        self.memory = None if self.told % 3 == 1 else genomes[0] - genomes[1]


def test_saved_attributes_come_back_as_they_were():
    def until(generation):
        return {"stop.generations": generation}

    whole = khevo.evolve(changes=SPHERE | until(9), seed=1, algorithm=Forgetful)
    part = khevo.evolve(changes=SPHERE | until(1), seed=1, algorithm=Forgetful)
    for generation in (3, 4, 9):
        khevo.resume(part.path, until(generation), algorithm=Forgetful)
    assert len(list(whole.history())) == 9 and list(part.history()) == list(whole.history())
    renamed = type("Forgetful", (Forgetful,), {"SAVED": ("other",), "other": 0})
    with pytest.raises(khevo.InputError, match="'other', which this run did not save"):
        khevo.resume(part.path, until(10), algorithm=renamed)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"SAVED": ("seen",), "seen": []}, "seen cannot be saved: this list"),
        ({"SAVED": ("seen",), "seen": {}}, "seen cannot be saved: this dict"),
        ({"SAVED": ("seen",), "seen": np.array([None])}, "seen cannot be saved"),
        ({"SAVED": ("seen",)}, "set that attribute"),
        ({"SAVED": "seen"}, "make it a tuple"),
        ({"SAVED": None}, "make it a tuple"),
    ],
)
def test_what_cannot_be_saved_is_refused(attributes, cause):
    with pytest.raises(khevo.InputError, match=cause):
        khevo.evolve("salomon-constrained", algorithm=type("Hoarder", (Climber,), attributes))


@pytest.mark.parametrize(
    ("table", "idle"),
    [
        ({"name": "ga", "truncation": 0.5}, ["truncation"]),
        ({"name": "ga", "truncation": 0.5, "selection": "truncation"}, []),
        ({"name": "ga", "bits": 8, "gene_limit": 2, "mutation_size": 1}, ["bits", "gene_limit"]),
        ({"name": "ga", "bits": 8, "coding": "gray", "mutation_size": 1}, ["mutation_size"]),
        ({"name": "ga", "crossover": "uniform", "crossover_rate": 0}, ["crossover"]),
        ({"name": "ga", "mutation_rate": 0.5, "mutation_size": 0}, ["mutation_rate"]),
        ({"name": "simple-ea", "mutation_rate": 0, "mutation_size": 1}, ["mutation_size"]),
        ({"name": "simple-ea", "mutation_rate": 0, "mutation_size": 0}, []),
        ({"name": "es", "parents": 1, "recombination": "uniform"}, ["recombination"]),
        ({"name": "cma", "step_size": 0.1, "min_step_size": 0.2}, ["step_size"]),
        *((table, []) for table in ALGORITHMS),
    ],
)
def test_a_setting_without_effect_is_objected_to(table, idle):
    objections = msgspec.convert(table, AlgorithmSettings).objections()
    assert [text.split()[0] for text in objections] == [f"algorithm.{key}" for key in idle]


def test_a_start_that_bits_cannot_code_is_objected_to():
    settings = msgspec.convert({"name": "ga", "coding": "gray"}, AlgorithmSettings)
    assert not list(settings.objections_to_start(np.array([-4.0, 1.0])))
    assert "raise algorithm.gene_limit" in next(settings.objections_to_start(np.array([-4.5])))


@pytest.mark.parametrize("quickly", [False, True])
def test_cma_keeps_its_plots_unless_the_process_is_ours(quickly):
    program = f"""
import sys, khevo
from khevo.host.algorithms import cma_es
if {quickly}:
    cma_es.import_quickly()
khevo.evolve("corridor", {{"stop.generations": 1}})
import cma
print(callable(cma.s.figsave), "scipy.stats" in sys.modules)
import matplotlib, scipy
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == [str(not quickly)] * 2


def openai_es(genes, **table):
    layout = khevo.Layout(np.ones(genes), 2 * np.ones(genes), np.arange(genes))
    settings = msgspec.convert({"name": "openai-es"} | table, AlgorithmSettings)
    return settings.build(layout, np.random.default_rng(1))


def test_openai_es_takes_adams_steps_up_the_ranked_slope():
    """By hand: the slope is 1/2 and then -1/4, since the second mutation is half the size."""
    algorithm = openai_es(1, population=2, step_size=0.5, learning_rate=0.1)
    start = algorithm.champion
    algorithm.tell(start + np.array([[0.5], [-0.5]]), np.array([9.0, 1.0]))
    assert algorithm.champion - start == pytest.approx(0.1)
    algorithm.tell(algorithm.champion + np.array([[0.25], [-0.25]]), np.array([0.0, 700.0]))
    second = (0.045 - 0.025) / 0.19 / ((0.999 / 4 + 1 / 16) / 1.999) ** 0.5
    assert algorithm.champion - start == pytest.approx(0.1 + 0.1 * second)


@pytest.mark.parametrize(("weight_decay", "move"), [(0, 0), (0.01, -0.1)])
def test_on_a_plateau_only_weight_decay_moves_openai_es(weight_decay, move):
    algorithm = openai_es(5, weight_decay=weight_decay)
    start, genomes = algorithm.champion, algorithm.ask()
    np.testing.assert_allclose(genomes[0::2] + genomes[1::2], np.tile(2 * start, (20, 1)))
    algorithm.tell(genomes, np.zeros(40))
    np.testing.assert_allclose(algorithm.champion - start, move, rtol=1e-5)


def test_openai_es_climbs_with_thousands_of_genes():
    algorithm = openai_es(3000, learning_rate=0.03)
    for _ in range(700):
        genomes = algorithm.ask()
        algorithm.tell(genomes, -np.einsum("ij,ij->i", genomes, genomes))
    assert np.mean(algorithm.champion**2) < 0.4  # from 7/3


class Explorer(Climber):
    """Climbs a measure in place of the fitness."""

    wanted_measures = ("end_y_mm",)

    def tell(self, genomes, fitness):
        super().tell(genomes, self.measures["end_y_mm"])

    def figures(self):
        return {"lowest": self.fitness.min(), "unknown": np.nan}


def test_a_users_algorithm_gets_measures_and_gives_figures():
    run = khevo.evolve("salomon-constrained", {"stop.generations": 40}, seed=1, algorithm=Explorer)
    history = list(run.history())
    assert all(27 < row.lowest <= row.mean and "unknown" not in row.measures for row in history)
    assert history[0].best < 200 and 310 < max(row.best for row in history) < 423
    with pytest.raises(khevo.KhevoError, match="gives 'best', which every generation has"):
        khevo.evolve(algorithm=type("Boaster", (Climber,), {"figures": lambda _: {"best": 1}}))


@pytest.mark.parametrize("rotate", [False, True])
@pytest.mark.parametrize("symmetric", [False, True])
def test_cma_can_take_smaller_steps_in_the_biases(symmetric, rotate):
    table = {"name": "cma", "population": 4000, "step_size": 0.6, "bias_share": 0.25}
    e = experiment({"algorithm": table, "rotate": rotate, "controller.symmetric": symmetric})
    weights = Evolution(e).ask()
    np.testing.assert_allclose(weights.std(axis=0), [0.15, *[0.6] * 8] * 2, rtol=0.05)
    np.testing.assert_allclose(weights.mean(axis=0), [0.05, *[-0.25] * 8] * 2, atol=0.03)
