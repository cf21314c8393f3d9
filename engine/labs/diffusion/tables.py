"""The diffusion lab's results as tables."""

import math

import numpy as np

from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.labs.diffusion.contest import diffusion_score, gan_score, real_score
from estlab.engine.labs.diffusion.copying import error_level, fits
from estlab.engine.labs.diffusion.denoise_panels import error_curves
from estlab.engine.labs.diffusion.errors import curve_levels, curve_trials
from estlab.engine.labs.diffusion.moment import Moment

_FIELD_POINTS_A_LEVEL = 200
_FIELD_STRIDE = 3  # The field has every third level of the curves of MSE.


def tables(moment: Moment) -> dict[str, Table]:
    """Return the samples, the measures, the denoisers' errors and guesses, and the losses."""
    losses = moment.state.losses.array()[:, 0].tolist()
    found = {
        "samples": moment.data.samples_table(moment.sampler.result),
        "metrics": metrics(moment),
        "mse": _errors(moment),
        "field": _field(moment),
        "convergence": Table(("iteration", "loss"), list(enumerate(losses, 1))),
    }
    if moment.settings.finite_data:
        found["copies"] = _copies(moment)
    return found


def metrics(moment: Moment) -> Table:
    """Return the measures of real points, of any GAN, and last of the diffusion model."""
    scores = {"real": real_score(moment), "gan": gan_score(moment), "diffusion": diffusion_score(moment)}
    rows: list[list[Cell]] = []
    for name, score in scores.items():
        if score is not None:
            shares = (score.good, score.quality.widths.spread, score.uneven)
            distance = cell(score.quality.distance)
            rows.append([name, distance, _whole(score.modes), *map(cell, shares), _whole(score.passes)])
    return Table(("generator", "distance", "modes", "good", "spread", "uneven", "passes"), rows)


def _whole(count: float) -> int | None:
    """Return a count as a whole number, and NaN as an empty cell."""
    return int(count) if math.isfinite(count) else None


def _errors(moment: Moment) -> Table:
    """Return each denoiser's MSE on new points, at each level of the curves."""
    levels = curve_levels(moment.denoisers).tolist()
    rows: list[list[Cell]] = []
    for name, errors in error_curves(moment).items():
        rows += ([name, sigma, cell(mse)] for sigma, mse in zip(levels, errors, strict=True))
    return Table(("denoiser", "sigma", "mse"), rows)


def _field(moment: Moment) -> Table:
    """Return the exact and the learned guess for some noisy points, in the units of the plots."""
    rows: list[list[Cell]] = []
    for trial in curve_trials(moment.denoisers)[::_FIELD_STRIDE]:
        x = trial.x[:, :_FIELD_POINTS_A_LEVEL]
        for name in ("exact", "network"):
            guesses = moment.denoiser(name)(x, trial.sigma)
            for point, guess in zip(x.T.tolist(), guesses.T.tolist(), strict=True):
                rows.append([trial.sigma, *point, name, *guess])
    numbers = np.arange(1, moment.data.dimensions + 1)
    return Table(("sigma", *(f"x{n}" for n in numbers), "denoiser", *(f"estimate{n}" for n in numbers)), rows)


def _copies(moment: Moment) -> Table:
    """Return the numbers of the view Copy or create."""
    rows = [(name, *map(cell, fit), error_level(moment)) for name, fit in fits(moment).items()]
    return Table(("denoiser", "copies", "training_mse", "new_mse", "sigma"), rows)
