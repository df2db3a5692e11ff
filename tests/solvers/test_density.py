from dataclasses import replace
from decimal import Decimal, localcontext
from functools import partial
from math import prod

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize

from bagwise.segments import segment_offsets, segment_split
from bagwise.solvers.density import (
    DensityProblem,
    expect_and_maximise,
    maximise_density,
    with_squares,
)

RNG = np.random.default_rng(0)
OFFSETS = segment_offsets([1, 4, 2, 5, 3, 1])
INSTANCES = RNG.normal(size=(OFFSETS[-1], 4)) * (RNG.random((OFFSETS[-1], 4)) < 0.8)
PROBLEM = DensityProblem(
    with_squares(INSTANCES), OFFSETS, np.arange(6) % 2 == 0, RNG.uniform(0.5, 2, 6)
)
# From every probability near 1, through both sides of the switch to a sum, to underflow.
SCALES = [0.01, 0.3, 1, 2, 3, 12]


def concepts_of_scale(scale):
    rng = np.random.default_rng(1)
    return np.hstack([rng.normal(size=(5, 4)), scale * rng.uniform(0.5, 1.5, (5, 4))])


def distances_by_bag(concept):
    return segment_split(np.square(concept[4:] * (INSTANCES - concept[:4])).sum(axis=1), OFFSETS)


def textbook_loss(bags):
    """The product as the paper prints it, with enough digits that nothing underflows."""
    with localcontext(prec=30 + int(max(map(min, bags)) / 2)):
        nones = [prod(1 - Decimal(float(np.exp(-q / 64))) ** 64 for q in bag) for bag in bags]
        chances = [1 - none if y else none for none, y in zip(nones, PROBLEM.positive, strict=True)]
    return -PROBLEM.weights @ [float(chance.ln()) for chance in chances]


def finite_differences(loss, concepts, step=1e-6):
    nudges = step * np.eye(concepts.shape[1])
    slopes = [loss(concepts + nudge)[0] - loss(concepts - nudge)[0] for nudge in nudges]
    return np.transpose(slopes) / (2 * step)


@pytest.mark.parametrize("scale", SCALES)
def test_loss_is_the_negative_log_of_the_papers_product(scale):
    concepts = concepts_of_scale(scale)
    expected = [textbook_loss(distances_by_bag(concept)) for concept in concepts]
    assert_allclose(PROBLEM.loss(concepts)[0], expected, rtol=1e-9)


@pytest.mark.parametrize("scale", SCALES)
def test_gradient_matches_finite_differences(scale):
    concepts = concepts_of_scale(scale)
    expected = finite_differences(PROBLEM.loss, concepts)
    assert_allclose(PROBLEM.loss(concepts)[1], expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("scale", SCALES)
def test_m_step_sees_only_the_nearest_instances_and_its_gradient_matches(scale):
    concepts = concepts_of_scale(scale)
    rows, losses = PROBLEM.nearest_rows(concepts)
    m_step = partial(PROBLEM.loss_of_rows, PROBLEM.powers, rows)
    expected = [textbook_loss([[q.min()] for q in distances_by_bag(each)]) for each in concepts]
    assert_allclose([losses, m_step(concepts)[0]], [expected, expected], rtol=1e-9)
    assert_allclose(m_step(concepts)[1], finite_differences(m_step, concepts), rtol=1e-5, atol=1e-5)


def test_sparse_instances_stay_sparse_and_give_the_same_loss():
    problem = replace(PROBLEM, powers=with_squares(sparse.csr_array(INSTANCES)))
    assert problem.powers.nnz == 2 * np.count_nonzero(INSTANCES)
    concepts = concepts_of_scale(1)
    for found, expected in zip(problem.loss(concepts), PROBLEM.loss(concepts), strict=True):
        assert_allclose(found, expected)


def test_concept_on_a_negative_instance_has_a_finite_loss():
    loss, gradient = PROBLEM.loss(np.hstack([INSTANCES[[1]], np.ones((1, 4))]))
    assert np.isfinite(loss).all()
    assert np.abs(gradient).max() < 100


def test_scipy_cannot_improve_on_the_optima():
    minima = maximise_density(PROBLEM, concepts_of_scale(0.5), max_iter=500)
    for concept, loss in zip(minima.points, minima.values, strict=True):
        polished = minimize(
            lambda x: [part[0] for part in PROBLEM.loss(x[None])], concept, jac=True
        )
        assert loss == pytest.approx(polished.fun, abs=1e-2)


def test_em_reports_the_loss_after_an_e_step_and_more_rounds_never_raise_it():
    starts = concepts_of_scale(0.5)
    runs = [expect_and_maximise(PROBLEM, starts, rounds, max_steps=4) for rounds in range(1, 6)]
    assert (np.diff([run.values for run in runs], axis=0) <= 0).all()
    assert runs[-1].values.sum() < runs[0].values.sum()
    assert_allclose(runs[-1].values, PROBLEM.nearest_rows(runs[-1].points)[1])
    assert_array_equal(runs[0].n_iter, 1)
