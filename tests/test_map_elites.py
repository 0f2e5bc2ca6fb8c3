import math
from itertools import product
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import khevo
from khevo.host.algorithms import Archive, Layout
from khevo.host.algorithms.map_elites import Axis, MapElitesSettings
from khevo.host.algorithms.noise import add_noise
from khevo.host.runs.champions import open_champion
from khevo.host.ui.archive_view import archive_panel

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


FLOOR = [
    {"measure": "end_x_mm", "low": 0, "high": 600, "cells": 12},
    {"measure": "end_y_mm", "low": 0, "high": 450, "cells": 9},
]
ROAMING = {
    "algorithm": {"name": "map-elites", "population": 64, "axes": FLOOR, "line_step_size": 0.1},
    "controller": {"name": "feed-forward", "layers": [4, 3], "activation": "relu"},
    "task.steps": 60,
}


def roam(generations, **options):
    changes = ROAMING | {"stop.generations": generations} | options.pop("changes", {})
    return khevo.evolve("salomon-constrained", changes, seed=1, **options)


def test_a_run_fills_its_archive_and_resumes_to_the_same_bits():
    whole, resumed = roam(30), roam(1)
    for generations in (2, 11, 30):
        khevo.resume(resumed.path, {"stop.generations": generations})
    history, archive = list(whole.history()), whole.archive()
    assert history == list(resumed.history())
    np.testing.assert_array_equal(archive.genomes, resumed.archive().genomes)
    assert history[-1].coverage == len(archive) / 108 > 1.5 * history[0].coverage
    assert history[-1].qd_score == pytest.approx(archive.fitness.sum())
    assert history[-1].diversity == pytest.approx(archive.genomes.var(axis=0).mean() ** 0.5)
    assert history[-1].best == archive.fitness.max() > history[0].best


@pytest.mark.parametrize("rotate", [False, True])
def test_an_elite_does_again_what_won_it_its_cell(rotate):
    """Without noise, that is."""
    quiet = {"robot.noise_floor": 0, "robot.noise_peak": 0, "robot.whole_speeds": False}
    quiet |= {"robot.speeds": "echoed"}
    fixed = {"arena.start_spread_mm": 0, "arena.start_spread_deg": 0, "rotate": rotate}
    run = roam(10, changes=quiet | fixed)
    archive, simulation = run.archive(), run.experiment.simulation()
    for row in range(0, len(archive), 3):
        wanted = {name: values[row] for name, values in archive.measures.items()}
        elite = open_champion(run.path, elite=wanted)
        again = simulation.retest(elite.weights, 1)
        assert elite.elite.measures == wanted == {name: again.measures[name] for name in wanted}
        assert again.mean == archive.fitness[row]


def test_an_elite_is_chosen_by_some_measures_or_all():
    x, y = np.array([0.5, 0.6, 3.5]), np.array([-0.5, 0.5, 0.9])
    axes = msgspec.convert(AXES, tuple[Axis, ...])
    archive = Archive(axes, np.zeros((3, 1)), np.array([1.0, 5, 3]), {"x": x, "y": y})
    assert [archive.nearest(x=0.4, y=-9), archive.nearest(x=2.2, y=0.9)] == [0, 2]
    assert [archive.nearest(x=0.4), archive.nearest(y=0.9)] == [1, 1]  # the fittest there
    expected = [[1, np.nan, np.nan, np.nan], [5, np.nan, np.nan, 3]]
    np.testing.assert_array_equal(archive.fitness_map(*axes), expected)
    with pytest.raises(khevo.InputError, match="which are x, y"):
        archive.nearest(self=1)

    lines = [line.plain for line in archive_panel(archive, 20, 4, shades_only=True)]
    assert [line.strip() for line in lines[:2]] == ["@  +", "."] and "x across, y up" in lines[3]
    for width, height in product((1, 2, 7, 200), (1, 2, 3, 60)):
        assert 1 <= len(archive_panel(archive, width, height, shades_only=False)) <= height


def test_a_run_without_elites_or_without_the_measure_says_so():
    with pytest.raises(khevo.InputError, match="Only map-elites keeps them"):
        khevo.evolve("salomon-constrained", {"stop.generations": 1}).elite(end_x_mm=3)
    with pytest.raises(khevo.InputError, match="Did you mean 'end_x_mm'"):
        roam(1, changes={"algorithm.axes": [FLOOR[0] | {"measure": "end_x"}]})


@pytest.mark.parametrize(
    ("maze", "coverage", "qd_score"),
    [("standard", 0.373, 448), ("pointmaze", 0.830, 949), ("snake", 0.842, 940)],
)
def test_the_mazes_fill_as_they_do_in_kheperax(maze, coverage, qd_score):
    """The expected values were measured with Kheperax 0.2 and QDax 0.4."""
    changes = {"arena.name": f"kheperax-{maze}", "stop.evaluations": 102_400}
    lasts = [khevo.evolve("kheperax", changes, seed=seed).latest() for seed in (1, 2, 3)]
    assert np.median([last.coverage for last in lasts]) == pytest.approx(coverage, abs=0.02)
    assert np.median([last.qd_score for last in lasts]) == pytest.approx(qd_score, rel=0.04)


def test_a_run_from_a_study_gets_its_elites_and_earlier_champions_back(cli):
    Path("s.toml").write_text("""experiment = "kheperax"\nseeds = 1
set = { stop.generations = 300, algorithm.population = 8, task.reward = { distance_mm = 1 } }""")
    cli("study", "s.toml", "--out", "s.study")
    cli("extract", "s.study", "--condition", 1, "--out", "taken")
    taken = khevo.Run("taken")
    direct = khevo.evolve(taken.experiment)
    assert taken.archive() is None
    np.testing.assert_array_equal(taken.needed_archive().genomes, direct.archive().genomes)
    recorded = {row.generation for row in taken.history()}
    best = {row.generation: row.best for row in direct.history()}
    generation = next(n for n in range(1, 300) if n not in recorded and best[n + 1] > best[n])
    again = open_champion(taken.path, generation).weights
    assert khevo.Simulator(taken.experiment).retest(again, 1).mean == best[generation]
