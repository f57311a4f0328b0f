import numpy as np
import pytest
import torch
from scipy.optimize import minimize

from rumorray.training import solver


def min_norm(gram, bounds):
    return solver.min_norm(torch.from_numpy(gram), torch.from_numpy(bounds)).numpy()


def scale_free(gram):
    return solver.scale_free(torch.from_numpy(gram)).numpy()


def problem(seed):
    rng = np.random.default_rng(seed)
    gradients = rng.normal(size=(3, rng.integers(1, 6)))  # singular with under three columns
    if seed % 4 == 1:
        gradients[2] = gradients[0]
    if seed % 4 == 2:
        gradients[1] = 0
    return gradients @ gradients.T, rng.dirichlet(np.ones(4))[:3] * (seed % 3 > 0)


@pytest.mark.parametrize("seed", range(60))
def test_it_is_feasible_and_no_longer_than_scipys_minimum(seed):
    gram, bounds = problem(seed)
    weights = min_norm(gram, bounds)
    reference = minimize(
        lambda x: x @ gram @ x,
        bounds + (1 - bounds.sum()) / 3,
        bounds=[(bound, 1) for bound in bounds],
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-12,
    )
    assert weights.sum() == pytest.approx(1)
    assert (weights >= bounds).all()
    assert weights @ gram @ weights <= reference.fun + 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_without_bounds_the_direction_harms_no_objective(seed):
    gram, _ = problem(seed)
    assert (gram @ min_norm(gram, np.zeros(3)) >= -1e-9).all()


@pytest.mark.parametrize("seed", range(0, 40, 4))
def test_the_scale_of_an_objective_does_not_matter(seed):
    gram, _ = problem(seed)
    scales = np.array([1e-6, 1, 1e5])
    assert scale_free(gram * scales * scales[:, None]) == pytest.approx(scale_free(gram))


def test_no_gradient_at_all_gives_equal_weights_and_full_bounds_give_themselves():
    assert min_norm(scale_free(np.zeros((3, 3))), np.zeros(3)) == pytest.approx([1 / 3] * 3)
    assert min_norm(np.eye(3), np.array([0.7, 0.2, 0.1])) == pytest.approx([0.7, 0.2, 0.1])
