"""The linear lab's errors by brute force."""

import numpy as np
from numpy.linalg import inv, pinv

from estlab.engine.labs.linear.matrices import blur

SHAPES = {
    "none": lambda v: v,
    "tanh": np.tanh,
    "clip": lambda v: np.clip(v, -1, 1),
    "cubic": lambda v: v**3 / 3,
    "sign": np.sign,
    "abs": np.abs,
    "relu": lambda v: v * (v > 0),
    "quantizer": lambda v: np.select([v < -1.5, v < 0, v < 1.5], [-2.25, -0.75, 0.75], 2.25),
    "formula": np.sin,
}


def brute_force(s, trials=1500, tests=400):
    """Raw training samples, and errors on raw test samples. The oracle is a fit on other raw samples."""
    rng, n_x, n_y, n_t = np.random.default_rng(5), s["n_x"], s["n_y"], s["n_t"]
    index, eye, sigma = np.arange(n_y), np.eye(n_x), 10 ** (-s["snr_db"] / 20)
    cov = s["signal_variance"] * np.exp(-abs(index[:, None] - index) / s["correlation_length"])
    mean = np.full((n_y, 1), s["signal_mean"])
    fixed = {
        "fixed": np.random.RandomState(12).randn(n_x, n_y),
        "identity": np.eye(n_x, n_y),
        "blur": blur(n_x, n_y, 1),
    }
    h = (
        fixed[s["matrix"]] + np.zeros((trials, 1, 1))
        if s["matrix"] in fixed
        else rng.normal(size=(trials, n_x, n_y))
    )
    scale = np.sqrt(np.trace(h @ (cov + mean @ mean.T) @ h.mT, axis1=1, axis2=2) / n_x)[:, None, None]

    def sample(count):
        y = mean + np.linalg.cholesky(cov) @ rng.normal(size=(trials, n_y, count))
        g = (1 - s["strength"]) * h @ y + s["strength"] * scale * SHAPES[s["nonlinearity"]](h @ y / scale)
        noise, rho = sigma * rng.normal(size=g.shape), s["noise_correlation"]
        for sensor in range(1, n_x):
            noise[:, sensor] = rho * noise[:, sensor - 1] + (1 - rho**2) ** 0.5 * noise[:, sensor]
        return g + s["noise_mean"] + noise, y

    (x, y), (test_x, test_y) = sample(n_t), sample(tests)
    x_bar, y_bar = x.mean(2, keepdims=True), y.mean(2, keepdims=True)
    fit = (x - x_bar) @ pinv(y - y_bar, 1e-10)

    def believe(matrix, offset, c, m, noise):
        return m + c @ matrix.mT @ inv(matrix @ c @ matrix.mT + noise * eye) @ (test_x - matrix @ m - offset)

    wrong = (1 - s["mismatch"]) * cov + s["mismatch"] * np.eye(n_y), mean + s["mean_mismatch"]
    estimates = {
        "generative": believe(fit, x_bar - fit @ y_bar, cov, mean, sigma**2),
        "generative_mismatched": believe(
            fit, x_bar - fit @ y_bar, *wrong, sigma**2 * 10 ** (s["noise_mismatch_db"] / 10)
        ),
        "discriminative": (y - y_bar) @ pinv(x - x_bar, 1e-10) @ (test_x - x_bar) + y_bar,
        "model_based": believe(h, s["noise_mean"], cov, mean, sigma**2),
    }
    errors = {name: ((value - test_y) ** 2).sum(1).mean(1) for name, value in estimates.items()}
    # In-sample and out-of-sample errors lie either side of the best linear rule's, to first order.
    inputs, (more_x, more_y) = np.concatenate([test_x, np.ones((trials, 1, tests))], 1), sample(tests)
    rule = test_y @ inputs.mT @ inv(inputs @ inputs.mT)
    outside = rule[..., :-1] @ more_x + rule[..., -1:] - more_y
    errors["oracle"] = (((rule @ inputs - test_y) ** 2).sum(1).mean(1) + (outside**2).sum(1).mean(1)) / 2
    return errors
