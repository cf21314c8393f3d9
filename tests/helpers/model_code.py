"""Code that reaches each goal of the sheets, as a good student would write it. It is by the question's ID."""

from estlab.engine.files.resources import resource_text

EXAMPLE = resource_text("lessons", "estimator.txt")

CAUTIOUS = """import numpy as np
def fit(x, y, told):
    n_t, n_y = y.shape
    dx, dy = x - x.mean(0), y - y.mean(0)
    h = np.linalg.solve(dy.T @ dy, dy.T @ dx).T
    c, mean = told.signal_covariance, told.signal_mean
    noise = told.noise_variance * (1 + n_y / (n_t - n_y - 2))
    gain = np.linalg.solve(h @ c @ h.T + noise * np.eye(len(h)), h @ c)
    return lambda new: mean + (new - x.mean(0) - (mean - y.mean(0)) @ h.T) @ gain
"""

TRIMMED = """import numpy as np
def fit(x, z, told):
    spread = np.ptp(np.quantile(x, [0.25, 0.75]))
    near = x[np.abs(x - np.median(x)) < 4 * spread]
    scale = near.std() / z.std()
    return near.mean() - scale * z.mean(), scale
"""

MODEL_CODE = {
    "ridge": EXAMPLE.replace("lam = 1.0", "lam = 0.1"),
    "better": CAUTIOUS,
    "robust": TRIMMED,
    "adapted": EXAMPLE.replace("lam = 1.0", "lam = told.noise_variance - told.training_noise_variance"),
}
