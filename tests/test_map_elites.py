import math

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import khevo
from khevo.host.algorithms import Layout
from khevo.host.algorithms.map_elites import MapElitesSettings
from khevo.host.algorithms.noise import add_noise

AXES = [
    {"measure": "x", "low": 0, "high": 4, "cells": 4},
    {"measure": "y", "low": -1, "high": 1, "cells": 2},
]


def map_elites(genes=3, start=None, **table):
    layout = Layout(-np.ones(genes), np.ones(genes), np.arange(genes), start)
    settings = msgspec.convert({"axes": AXES} | table, MapElitesSettings)
    return settings.build(layout, np.random.default_rng(1))


def tell(algorithm, genomes, fitness, x, y):
    algorithm.measures = {"x": np.array(x, float), "y": np.array(y, float)}
    algorithm.tell(np.array(genomes, float), np.array(fitness, float))


halves = st.integers(-4, 10).map(lambda n: n / 2)
candidates = st.tuples(st.integers(-2, 2), halves | st.sampled_from([math.nan, math.inf]), halves)


@given(st.lists(st.lists(candidates, min_size=1, max_size=12), max_size=5))
def test_the_archive_is_what_adding_one_candidate_at_a_time_gives(batches):
    algorithm, expected, serial = map_elites(genes=1, qd_offset=2), {}, 0
    for batch in [[(0, 1, 0)], *batches]:
        genomes = [[serial + row] for row in range(len(batch))]
        serial += len(batch)
        tell(algorithm, genomes, *zip(*batch, strict=True))
        for genome, (fitness, x, y) in zip(genomes, batch, strict=True):
            cell = 2 * sum(x >= edge for edge in (1, 2, 3)) + (y >= 0)
            if not math.isnan(x) and (cell not in expected or fitness > expected[cell][0]):
                expected[cell] = fitness, genome, [x, y]
        state, algorithm = algorithm.state(), map_elites(genes=1, qd_offset=2)
        algorithm.restore(state)
    names = "fitness", "population", "elite_measures"
    elites = zip(*(state[name].tolist() for name in names), strict=True)
    assert dict(zip(state["elite_cells"].tolist(), elites, strict=True)) == expected
    assert algorithm.figures() == {
        "coverage": len(expected) / 8,
        "qd_score": sum(elite[0] + 2 for elite in expected.values()),
    }


def test_offspring_spread_around_every_elite_alike():
    algorithm = map_elites(population=20_000, step_size=0.5)
    tell(algorithm, [[0, 0, 0], [100, 0, 0]], [1, 50], [0, 3], [0, 0])
    offspring = algorithm.ask()
    of_second = offspring[:, 0] > 50
    assert of_second.mean() == pytest.approx(0.5, abs=0.015)
    np.testing.assert_allclose(np.cov(offspring[~of_second].T), 0.25 * np.eye(3), atol=0.015)


def test_the_line_term_moves_along_the_line_between_elites():
    algorithm = map_elites(population=20_000, step_size=0, line_step_size=0.1)
    tell(algorithm, [[0, 0, 0], [1, 2, 0]], [1, 1], [0, 3], [0, 0])
    offspring = algorithm.ask()
    np.testing.assert_allclose(offspring, offspring[:, :1] * [1, 2, 0], atol=1e-12)
    moves = offspring[:, 0] - offspring[:, 0].round()
    assert moves[moves != 0].std() == pytest.approx(0.1, rel=0.03)


def test_a_start_is_tried_once_and_its_mutants_fill_the_generation():
    first = map_elites(start=np.array([5.0, 6, 7]), population=1000).ask()
    assert first[0].tolist() == [5, 6, 7]
    assert (first[1:] - first[0]).std() == pytest.approx(0.2, rel=0.05)


def test_measures_that_are_never_numbers_are_named():
    with pytest.raises(khevo.KhevoError, match="no candidate has a number for each of x, y"):
        tell(map_elites(), [[0, 0, 0]], [1], [math.nan], [0])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"axes": []}, "needs a grid"),
        ({"axes": AXES[:1] * 2}, "same measure"),
        ({"axes": [AXES[0] | {"high": 0}]}, "low that is below its high"),
        ({"axes": [axis | {"cells": 1001} for axis in AXES]}, "1,002,001 cells"),
        ({"axes": [axis | {"cells": 1000} for axis in AXES], "genes": 40}, "at most 500,000 cells"),
        ({"step_size": 0}, "copy their parents"),
    ],
)
def test_a_grid_that_cannot_work_is_refused(table, cause):
    with pytest.raises((ValueError, msgspec.ValidationError), match=cause):
        map_elites(**table)


@pytest.mark.parametrize("shape", [(3001, 67), (5, 40_001)])
def test_the_quick_noise_is_gaussian_and_independent(shape):
    genomes = np.ones(shape)
    add_noise(np.random.default_rng(1), genomes, 3)
    draws = (genomes.ravel() - 1) / 3
    assert stats.kstest(draws, "norm").pvalue > 0.01
    assert stats.kurtosis(draws) == pytest.approx(0, abs=0.04)
    correlations = np.fft.irfft(np.abs(np.fft.rfft(draws)) ** 2)[1:] / len(draws)
    assert np.abs(correlations).max() < 6 / len(draws) ** 0.5
