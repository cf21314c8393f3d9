"""Each piece against something independent: scipy, autograd, dense algebra, or a known law."""

import autograd.numpy as anp
import numpy as np
import pytest
from autograd import grad
from scipy.fft import idctn
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from estlab.engine.lab_common.picture_sets import generator_of, picture_set
from estlab.engine.labs.images.vae import evidence
from estlab.engine.labs.restore import degradations as d
from estlab.engine.labs.restore import equations
from estlab.engine.labs.restore.latent_search import Search
from estlab.engine.labs.restore.linear_restoration import GaussianRule
from estlab.engine.labs.restore.quantized_rule import QuantizedRule
from estlab.engine.labs.restore.scores import psnr
from estlab.engine.numerics.neighbours import coverage, nearest, squared_reach
from estlab.engine.numerics.network import Network
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.picture_space import PictureGenerator, Space, as_rows, resized
from estlab.engine.numerics.sampling import stream

HIDDEN = stream(0).random((32, 32)) < 0.4
OPERATORS = {  # with the length of x
    "identity": (d.Identity(), 3072),
    "mask": (d.Mask(HIDDEN, 3), 3072),
    "blur": (d.Blur(1.7, 3), 3072),
    "grey blur": (d.Blur(9, 1), 1024),
    "shrink": (d.Shrink((8, 8), 3), 3072),
    "uneven shrink": (d.Shrink((11, 11), 1), 1024),
    "projections": (d.Projections(25, 3, stream(1)), 3072),
    "luminance": (d.Luminance(), 3072),
    "mixture": (d.Blend(), 2048),
    "quantizer": (d.Quantizer(2), 3072),
}
LINEAR = [name for name in OPERATORS if name != "quantizer"]


def slope(function, x, direction, step=1e-6):
    return (function(x + step * direction) - function(x - step * direction)) / (2 * step)


@pytest.mark.parametrize("name", OPERATORS)
def test_the_gradient_of_each_misfit(name):
    operator, size = OPERATORS[name]
    x, other, direction = stream(2).random((3, 4, size))
    y = operator(other)
    expected = slope(lambda x: operator.misfit(x, y)[0], x, direction)
    assert np.vecdot(operator.misfit(x, y)[1], direction) == pytest.approx(expected, rel=1e-4)
    assert operator.misfit(other, y)[0] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("name", LINEAR)
def test_rows_are_orthogonal_with_the_stated_gains(name):
    operator, size = OPERATORS[name]
    y = operator(stream(3).normal(size=(2, size)))
    assert operator(operator.adjoint(y)) == pytest.approx(operator.gains * y, abs=1e-5)


@pytest.mark.parametrize("sd", [0.5, 2, 7])
def test_blur_is_scipys_with_reflecting_edges(sd):
    x, blur = stream(4).random((32, 32, 3)), d.Blur(sd, 3)
    expected = gaussian_filter(x, (sd, sd, 0), mode="reflect", truncate=8)
    assert blur.shown(blur(x.ravel())) == pytest.approx(expected, abs=1e-5)
    assert idctn(blur(x.ravel()).reshape(x.shape), axes=(0, 1), norm="ortho") == pytest.approx(
        expected, abs=1e-5
    )


def test_the_plain_operators_do_what_they_say():
    x = stream(5).random((32, 32, 3))
    assert d.Shrink((8, 8), 3)(x.ravel()) == pytest.approx(x.reshape(8, 4, 8, 4, 3).mean((1, 3)).ravel())
    assert d.Luminance()(x.ravel()) == pytest.approx((x @ [0.299, 0.587, 0.114]).ravel())
    assert (d.Mask(HIDDEN, 3)(x.ravel()) == x[~HIDDEN].ravel()).all()
    assert d.Quantizer(1)(np.array([0, 0.49, 0.5, 1])).tolist() == [0.25, 0.25, 0.75, 0.75]
    assert d.Projections(30, 3, stream(1))(x.ravel())[:25] == pytest.approx(
        OPERATORS["projections"][0](x.ravel()), abs=1e-5
    )
    pixels = stream(6).integers(256, size=(70, 90, 3))
    assert resized(pixels[3:67, 5:69], 32, 32) == pytest.approx(
        pixels[3:67, 5:69].reshape(32, 2, 32, 2, 3).mean((1, 3)) / 255
    )


@pytest.mark.parametrize("name", OPERATORS)
def test_the_searchs_cost_is_the_stated_one_and_has_its_gradient(name):
    operator, size = OPERATORS[name]
    sets = ["faces", "clothes"] if name == "mixture" else ["faces"]
    generators = [generator_of("", each, "gan").with_channels(3 if size == 3072 else 1) for each in sets]
    generators = [
        PictureGenerator(*(a.astype(float) for a in (g.weights, g.mean, g.patterns))) for g in generators
    ]
    search, y = Search(generators, operator, 0.3, stream(7)), operator(stream(8).random((1, size)))
    z, direction = stream(9).normal(size=(2, 24 * len(sets), 3))
    cost, gradient = search.cost(z, aim := search.aim(y, 3))
    pictures = np.hstack([g(part) for g, part in zip(generators, np.split(z, len(sets)), strict=True)])
    assert cost == pytest.approx(operator.misfit(pictures, y)[0] / 0.09 + (z**2).sum(0))
    assert (gradient * direction).sum(0) == pytest.approx(
        slope(lambda z: search.cost(z, aim)[0], z, direction), rel=1e-3
    )


@pytest.mark.parametrize("name", ["projections", "mixture", "quantizer"])
def test_the_fast_search_is_the_one_of_the_slides(name):
    f, size = OPERATORS[name]
    sets = ["faces", "clothes"] if name == "mixture" else ["faces"]
    generators = [generator_of("", each, "vae").with_channels(3 if size == 3072 else 1) for each in sets]
    first, *second = (lambda z, g=g: g(z[:, None])[0] for g in generators)
    g = equations.side_by_side(first, *second, 24) if second else first
    y = f(g(stream(15).standard_normal(24 * len(sets), np.float32)))
    search = Search(generators, f, 0.1, stream(7))
    starts = search.starts(y[None], 4)

    def descend(z):
        learner = Learner(z[:, None])
        for _ in range(5):
            learner = search.step(learner, search.aim(y[None], 1), 0.08, 5)
        return learner.weights[:, 0]

    def slides_f(x):
        """For quantization the misfit is the distance from y's cells, which have a half width of 1/8."""
        return x - (x - y).clip(-0.125, 0.125) if name == "quantizer" else f(x)

    fast = search.cost(starts, search.aim(y[None], 4)).values
    assert fast == pytest.approx([equations.cost(z, y, slides_f, g, 0.1) for z in starts.T], rel=1e-3)
    expected = equations.estimate(y, slides_f, g, 0.1, starts.T, descend)
    assert search.restore(y[None], 4, 0.08, 5)[0] == pytest.approx(expected, abs=1e-3)


def test_the_search_finds_a_picture_that_the_generator_made():
    generator = generator_of("", "faces", "vae")
    truth, operator = (
        generator(stream(10).standard_normal((24, 6), np.float32)),
        d.Projections(200, 3, stream(1)),
    )
    found = Search([generator], operator, 0.005, stream(11)).restore(operator(truth), 8, 0.15, 200)
    assert np.median(psnr(found, truth.clip(0, 1))) > 40


@pytest.mark.parametrize("name", ["grey blur", "uneven shrink", "mixture"])
def test_the_lmmse_rule_is_the_dense_formula(name):
    operator, size = OPERATORS[name]
    spaces = [picture_set(each).space.with_channels(1) for each in ("clothes", "faces")[: size // 1024]]
    covariance, mean = np.zeros((size, size)), np.concatenate([space.mean for space in spaces])
    for n, s in enumerate(spaces):
        block = np.s_[1024 * n : 1024 * (n + 1)]
        covariance[block, block] = (s.basis.T * s.variances) @ s.basis + s.rest * np.eye(1024)
    f = operator(np.eye(size)).T
    y = operator(mean + 0.1 * stream(12).normal(size=(3, size)))
    gain = np.linalg.solve(f @ covariance @ f.T + 0.05**2 * np.eye(len(f)), f @ covariance)
    assert GaussianRule(spaces, operator, 0.05)(y).pictures == pytest.approx(
        mean + (y - f @ mean) @ gain, abs=1e-3
    )


def test_the_baseline_is_as_good_as_with_the_full_covariance():
    pictures, operator = picture_set("clothes"), d.Mask(HIDDEN, 1)
    training, truth = as_rows(pictures.training), as_rows(pictures.held_out)
    y = operator(truth) + 0.02 * stream(13).normal(size=(200, (~HIDDEN).sum()))
    cross = operator(np.cov(training.T))
    gain = np.linalg.solve(operator(cross.T) + 0.02**2 * np.eye(y.shape[1]), cross.T)
    full = training.mean(0) + (y - operator(training.mean(0))) @ gain
    assert (
        psnr(GaussianRule([pictures.space], operator, 0.02)(y).pictures, truth).mean()
        > psnr(full, truth).mean() - 0.01
    )


def test_the_rule_for_quantized_pictures_is_no_worse_than_ridge_regression():
    pictures, quantize = picture_set("clothes"), d.Quantizer(1)
    x, truth = as_rows(pictures.training[40:5040]).astype(float), as_rows(pictures.held_out)
    q, y = quantize(x), quantize(truth)
    centred = q - q.mean(0)
    gain = np.linalg.solve(centred.T @ centred / 5000 + 0.003 * np.eye(1024), centred.T @ x / 5000)
    expected, found = (
        x.mean(0) + (y - q.mean(0)) @ gain,
        QuantizedRule(pictures.training[:5040], pictures.space, quantize)(y).pictures,
    )
    assert np.abs(found - expected).mean() < 0.01
    assert psnr(found, truth).mean() > psnr(expected, truth).mean() - 0.03


@pytest.mark.parametrize("bits", [1, 4, 7])
def test_with_few_pictures_it_never_loses_to_the_observation_itself(bits):
    pictures, quantize = picture_set("clothes"), d.Quantizer(bits)
    y = quantize(truth := as_rows(pictures.held_out))
    assert (
        psnr(QuantizedRule(pictures.training[:60], pictures.space, quantize)(y).pictures, truth).mean()
        >= psnr(y, truth).mean()
    )


@pytest.mark.parametrize("count", [18, 600, 1500])
def test_components_are_those_of_the_svd(count):
    pictures = picture_set("clothes").training[:count]
    rows, space = as_rows(pictures).astype(float), Space.fitted(pictures)
    _, values, directions = np.linalg.svd(rows - rows.mean(0), full_matrices=False)
    assert space.variances[:15] == pytest.approx(values[:15] ** 2 / count, rel=1e-3)
    assert np.abs(np.vecdot(space.basis[:5], directions[:5])) == pytest.approx(1, abs=1e-3)
    assert np.isfinite(space.codes(pictures)).all()


def test_few_pictures_leave_the_variance_that_new_ones_show():
    pictures = picture_set("clothes")
    space = Space.fitted(pictures.training[:60])
    new = as_rows(pictures.held_out) - space.mean
    left = ((new - new @ space.basis.T @ space.basis) ** 2).mean()
    assert left / 1.5 < space.rest < left * 1.5


def test_the_vaes_gradients_are_autograds():
    rng, decoder, encoder = stream(14), Network(2, 1, 5, 3, "tanh"), Network(3, 1, 5, 4, "tanh")
    g, e, x, noise = (
        rng.normal(size=decoder.size),
        rng.normal(size=encoder.size),
        *np.split(rng.normal(size=(5, 7)), [3]),
    )
    precision = np.array([1.0, 4, 9])

    def net(network, weights, u):
        first, last = network.matrices(weights)
        return last[:, :-1] @ anp.tanh(first[:, :-1] @ u + first[:, -1:]) + last[:, -1:]

    def loss(g, e):
        coded = net(encoder, e, x)
        mean, variance = coded[:2], anp.exp(2 * coded[2:])
        error = net(decoder, g, mean + anp.sqrt(variance) * noise) - x
        return (
            anp.sum(precision[:, None] * error**2) + anp.sum(mean**2 + variance - 1 - anp.log(variance))
        ) / 14

    found = evidence(decoder, encoder, g, e, x, noise, precision)
    assert found.misfit + found.divergence == pytest.approx(loss(g, e))
    assert found.by_decoder == pytest.approx(grad(loss, 0)(g, e))
    assert found.by_encoder == pytest.approx(grad(loss, 1)(g, e))


def test_coverage_of_the_same_law_and_of_half_of_it():
    same, half = [], []
    for seed in range(12):
        real, other = stream(seed).normal(size=(2, 400, 3)) + np.array([[40, 0, 0], [0, 0, 0]] * 200)
        same.append(coverage(real, squared_reach(real), other))
        half.append(coverage(real, squared_reach(real), other[::2]))
    for found, expected in ((same, 1 - 2**-5), (half, (1 - 2**-5) / 2)):
        assert abs(np.mean(found) - expected) < 4 * np.std(found, ddof=1) / 12**0.5
    which, distance = nearest(real, other)
    assert (which == cdist(real, other).argmin(1)).all()
    assert distance == pytest.approx(cdist(real, other).min(1))
