"""The view Copy or create: whether samples are copies of the training points."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Panel, Sheet, sheet_panel, short
from estlab.engine.lab_common.training_curves import percent
from estlab.engine.labs.diffusion.errors import MANY_DRAWS, trial_on_new_points, trial_on_training_set
from estlab.engine.labs.diffusion.legend import DENOISERS, MEMORISED, NETWORK
from estlab.engine.labs.diffusion.marks import notice_panel, samples_panel
from estlab.engine.labs.diffusion.moment import Moment
from estlab.engine.numerics.neighbours import squared_distances

COPY_RATIO = 10  # A copy is this many times nearer to one training point than to any other.
NO_TRAINING_SET = "no_training_set"  # The panel with this key stands in for the view.


class CopyScore(NamedTuple):
    """How one denoiser does with a finite training set."""

    copy_share: float
    training_mse: float
    new_mse: float


def copy_share(samples: Array, training_set: Array) -> float:
    """Return the share of the samples that are copies. Both are (dimensions, points)."""
    middle = training_set.mean(axis=1)
    squared = squared_distances(samples.T - middle, training_set.T - middle)
    nearest, second = np.partition(squared, 1, axis=1)[:, :2].T
    return float((COPY_RATIO**2 * nearest < second).mean())


def error_level(moment: Moment) -> float:
    """Return the noise level of the MSEs. It is about the gap between neighbouring training points.

    In so much noise, it is in doubt which of them a noisy point came from.
    """
    return float(f"{max(moment.denoisers.gap, moment.denoisers.lowest):.1g}")


def fits(moment: Moment) -> dict[str, CopyScore]:
    """Return the fit of the memorised denoiser, the network and the exact denoiser, by their names."""
    denoisers = moment.denoisers
    on_training_set = trial_on_training_set(denoisers, error_level(moment))
    on_new_points = trial_on_new_points(denoisers, error_level(moment), MANY_DRAWS)
    found = {}
    for name in ("memorised", "network", "exact"):
        denoise = moment.denoiser(name)
        copies = copy_share(moment.sampler_of(name).path[-1], denoisers.source.centres)
        found[name] = CopyScore(copies, on_training_set.mse(denoise), on_new_points.mse(denoise))
    return found


def copy_panels(moment: Moment) -> list[Panel]:
    """Return the samples of the memorised denoiser and of the network, and a table of how they do."""
    if not moment.settings.finite_data:
        words = "This network sees fresh real points in every iteration, so it has no training set to copy."
        return [notice_panel(NO_TRAINING_SET, "No training set", words)]

    found = fits(moment)
    memorised = moment.sampler_of("memorised").path[-1]
    network = moment.sampler_of("network").path[-1]
    best = samples_panel(moment, "copies", "Samples of the best denoiser for this set", MEMORISED, memorised)
    return [
        replace(best, answer=_answer(found)),
        samples_panel(moment, "creations", "Samples of the network", NETWORK, network),
        _table(found, error_level(moment)),
    ]


def _table(found: dict[str, CopyScore], sigma: float) -> Panel:
    """Return each denoiser's share of copies, beside its MSE on old and on new points."""
    rows = []
    for name, fit in found.items():
        rows.append(DENOISERS[name].row((100 * fit.copy_share, fit.training_mse, fit.new_mse)))
    columns = ("Copies, %", "MSE on the training set", "MSE on new points")
    sheet = Sheet("Denoiser", columns, tuple(rows), digits=2, wins=("", "least", "least"))
    subtitle = f"A copy is {COPY_RATIO} times nearer to one training point than to any other"
    return sheet_panel("fit", f"Copies, and MSE at σ = {short(sigma)}", sheet, subtitle)


def _answer(found: dict[str, CopyScore]) -> str:
    """Return how often each denoiser copies. No denoiser can fit the set better than the memorised one."""
    memorised = percent(found["memorised"].copy_share)
    network = percent(found["network"].copy_share)
    return (
        f"{memorised} of the best denoiser's samples are copies. "
        f"The network fits the training set less well, and {network} of its samples are copies."
    )
