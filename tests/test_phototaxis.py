import numpy as np
import pytest

import khevo
from khevo.fastcore import Brain, Network, Wiring
from khevo.sim import PhototaxisBatch
from khevo.sim.phototaxis import frevo_lights, make_starts, random_lights

# Measured by running FREVO's own task and networks.
HEADINGS = [
    170,
    3,
    288,
    44,
    90,
    205,
    185,
    38,
    79,
    173,
    182,
    62,
    276,
    252,
    116,
    32,
    96,
    330,
    343,
    89,
]
LAYERED = [[-2.43, -0.53, -1.44], [-1.72, 1.14, -0.04], [0.98, 2.49, 0.56], [1.57, 1.42, -1.53]]
MESHED = [
    [-0.10, 1.37, -2.00, -0.21, -1.46, -1.31, -1.21],
    [1.38, -1.07, -0.22, -0.46, -0.11, 0.48, 0.45],
    [-0.01, 1.86, 0.85, -0.25, 0.02, 0.51, 1.29],
    [1.24, -0.84, 1.35, 0.98, 1.35, 0.26, 0.07],
]


@pytest.mark.parametrize(
    ("network", "weights", "outputs", "fitness", "steps", "successes"),
    [
        (Network(Wiring.LAYERED, 2, 2), LAYERED, (0.76960415, 0.7411697), 0.463795, 4429, 9),
        (Network(Wiring.RECURRENT, 2, 2, 2), MESHED, (0.98531383, 0.955947), 0.680417, 3746, 15),
    ],
)
def test_frevos_test_vectors(network, weights, outputs, fitness, steps, successes):
    weights = np.float32(weights).ravel()
    drive = Brain(network, weights).think([1, 1])
    np.testing.assert_allclose(np.add(drive, 1) / 2, outputs, atol=2e-6)
    trials = PhototaxisBatch(network).run(weights[None], make_starts(HEADINGS, frevo_lights(20)))
    assert trials.measures["fitness"].mean() == pytest.approx(fitness, abs=1e-3)
    assert trials.steps.sum() == pytest.approx(steps, abs=1)
    assert trials.measures["success"].sum() == successes


def test_the_lights_are_frevos_or_within_reach():
    np.testing.assert_allclose(
        frevo_lights(20)[[0, 19]], [[54.178, -69.345], [-32.04, 75.481]], atol=1e-3
    )
    lights = random_lights(1, 5000)
    assert len(lights) == 5000 and np.abs(lights).max() < 101 and np.hypot(*lights.T).min() > 79.99


def test_a_trial_is_the_same_whichever_lane_takes_it():
    simulator = khevo.Simulator("phototaxis", seed=1)
    genomes = simulator.layout.random(np.random.default_rng(1), 40)
    together = simulator.evaluate(genomes, generation=1)
    assert together.tolist() == [simulator.evaluate([g], generation=1)[0] for g in genomes]


def test_survivors_are_not_tried_again():
    latest = khevo.evolve("phototaxis", {"algorithm.name": "simple-ea"}, seed=1).latest()
    assert (latest.nominal_evaluations, latest.evaluations) == (10_000, 8_020)


def test_our_best_finds_the_light_within_the_papers_trials():
    runs = [khevo.evolve("phototaxis-best", seed=seed, threads=1) for seed in range(1, 8)]
    assert all(run.latest().evaluations * run.experiment.task.trials <= 200_000 for run in runs)
    assert (
        sum(run.retests()[-1].success >= 0.85 for run in runs) >= 2
    )  # the paper's networks never do
