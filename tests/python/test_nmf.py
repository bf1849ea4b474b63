"""NMF at the edges: single rows, starts of zeros, and tiny and huge numbers."""

import warnings

import halfstep
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from conftest import distance

X = np.random.default_rng(0).random((20, 10))
pytestmark = pytest.mark.filterwarnings("ignore:W has not converged")


@pytest.mark.parametrize("keywords", [{}, {"solver": "hals"}, {"beta": 1}, {"beta": 0}, {"start": "nndsvd"}], ids=str)
def test_a_row_is_transformed_alike_alone_and_among_others(keywords):
    model = halfstep.NMF(3, **keywords).fit(X)
    assert np.abs(model.transform(X[7:8]) - model.transform(X)[7]).max() < 1e-7


def test_transform_solves_non_negative_least_squares():
    model = halfstep.NMF(3, solver="hals").fit(X)
    expected = np.array([scipy.optimize.nnls(model.components_.T, row)[0] for row in X])
    assert distance(model.transform(X), expected) < 1e-9


@pytest.mark.parametrize("name", ["W", "H"])
def test_a_start_of_zeros_is_refused_where_it_could_not_move(name):
    x = np.ones((2, 2))
    start = {"W": np.ones((2, 1)), "H": np.ones((1, 2))}
    start[name] *= 0
    with pytest.raises(ValueError, match=f"the starting {name} is all zeros"):
        halfstep.NMF(1).fit_transform(x, **start)
    model = halfstep.NMF(1, solver="hals")
    assert distance(model.fit_transform(x, **start) @ model.components_, x) < 1e-6


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("beta", [0, 1, 2])
def test_tiny_and_huge_numbers_are_factored_as_well_as_any(form, beta):
    figures = []
    for scale in (1, 1e-18, 1e-30, 1e18, 1e30):
        model = halfstep.NMF(3, beta=beta, tolerance=0, iterations=50, precision="fp32")
        x = form((X * scale).astype(np.float32))
        products = [w.astype(float) @ model.components_ / scale for w in (model.fit_transform(x), model.transform(x))]
        figures.append([*(distance(product, X) for product in products), model.objective_ / scale**beta])
    assert figures[0][0] < 0.5
    assert figures[1:] == [pytest.approx(figures[0], rel=1e-3)] * 4


@pytest.mark.parametrize("solver", ["mu", "hals"])
@pytest.mark.parametrize("scale", [1e-25, 1e-6, 1e6, 1e25])
def test_rows_of_another_scale_than_the_fits_are_transformed_alike(solver, scale):
    x = X.astype(np.float32)
    model = halfstep.NMF(3, solver=solver, precision="fp32").fit(x)
    assert distance(model.transform(x * np.float32(scale)).astype(float) / scale, model.transform(x)) < 1e-4


def test_transform_warns_unless_it_has_converged():
    model = halfstep.NMF(3).fit(X)
    with pytest.warns(UserWarning, match="W has not converged: after 3 iterations.*raise iterations"):
        model.set_params(iterations=3).transform(X)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.set_params(iterations=500).transform(X)
