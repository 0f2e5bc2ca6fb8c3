"""The compiled arithmetic on genes and on surfaces, against the same in NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from khevo.fastcore import add_levels, express, mutate, recombine
from khevo.sim._geometry import distance_mm, nearest_points

SIZES = st.integers(1, 40)


@given(SIZES, SIZES, SIZES, st.booleans())
def test_breeding_has_numpys_bits(parent_count, count, genes, one_step_size):
    rng = np.random.default_rng([parent_count, count, genes])
    parents, draws = rng.normal(size=(parent_count, genes)), rng.random((count, genes))
    couples = rng.integers(parent_count, size=(2, count), dtype=np.intp)
    mixing = rng.choice([0, 0.5], (2, count))
    share = mixing[0, :, None] + (draws < mixing[1, :, None])
    recombine(parents, couples, mixing, children := draws.copy())
    assert_array_equal(children, parents[couples[0]] * (1 - share) + parents[couples[1]] * share)

    step_sizes = rng.random((count, 1 if one_step_size else genes))
    mutate(children, step_sizes, offspring := draws.copy())
    assert_array_equal(offspring, draws * step_sizes + children)

    levels, picks = np.float32(rng.normal(size=2**16)), rng.integers(2**16, size=count * genes)
    add_levels(noisy := offspring.copy(), np.uint16(picks), levels, 0.3)
    assert_array_equal(noisy, offspring + np.float64(levels[picks]).reshape(count, genes) * 0.3)

    gene_of_weight = rng.integers(genes, size=7, dtype=np.intp)
    express(np.asfortranarray(noisy), gene_of_weight, 0.9, weights := np.empty((count, 7), "f"))
    assert_array_equal(weights, np.float32(noisy.clip(-0.9, 0.9)[:, gene_of_weight]))


def test_what_lies_outside_an_array_is_refused():
    rows = np.zeros((2, 3))
    with pytest.raises(IndexError):
        recombine(rows, np.full((2, 2), 2, np.intp), np.zeros((2, 2)), rows.copy())
    with pytest.raises(IndexError):
        express(rows, np.array([3], np.intp), 1, np.empty((2, 1), np.float32))
    with pytest.raises(ValueError, match="shapes"):
        mutate(rows, np.zeros((2, 2)), rows.copy())
    with pytest.raises(ValueError, match="one for each point"):
        nearest_points(np.zeros((2, 5)), np.zeros((3, 2)))


@given(SIZES)
def test_no_point_of_a_surface_is_nearer_than_its_nearest(count):
    rng = np.random.default_rng(count)
    surfaces, point = rng.uniform(0, 100, (count, 5)), rng.uniform(-50, 150, 2)
    surfaces[::3, 2:4] = surfaces[::3, 0:2]  # cylinders
    shares = np.linspace(0, 1, 2001)[:, None, None]
    samples = surfaces[:, 0:2] + shares * (surfaces[:, 2:4] - surfaces[:, 0:2])
    least_mm = np.linalg.norm(samples - point, axis=-1).min(axis=0)
    found = nearest_points(surfaces, np.tile(point, (count, 1)))
    assert_allclose(np.linalg.norm(found - point, axis=-1), least_mm, atol=0.04)
    expected_mm = (least_mm - surfaces[:, 4]).min()
    assert distance_mm(surfaces, *point) == pytest.approx(expected_mm, abs=0.04)
