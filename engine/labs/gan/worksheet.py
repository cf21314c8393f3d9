"""For a GAN of four weights: every number so far, so that the next phase can be worked out by hand."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Colour, Panel, Sheet, SheetRow, sheet_panel
from estlab.engine.labs.gan.equations import number
from estlab.engine.labs.gan.moment import PHASES, Moment

_DIGITS = str.maketrans("1234", "₁₂₃₄")


def worksheet(moment: Moment) -> list[Panel]:
    return [_batch(moment), _weights(moment)]


def _row(moment: Moment, label: str, colour: Colour, values: Array, known_from: str) -> SheetRow:
    known = moment.update is not None and PHASES.index(moment.phase) >= PHASES.index(known_from)
    return SheetRow(label, colour, tuple(values.tolist()) if known else (np.nan,) * len(values))


def _batch(moment: Moment) -> Panel:
    """G's own update has no real points, and their columns stay empty."""
    count, update = moment.settings.batch, moment.update
    names = [name.format(n + 1).translate(_DIGITS) for name in ("x{}", "G(z{})") for n in range(count)]
    z, u, scores, terms, pulls = table = np.full((5, 2 * count), np.nan)
    if update:
        z[count:] = update.latent[0]
        u[count:] = update.fake[0]
        u[:count] = np.nan if update.real is None else update.real[0]
        table[2:, -len(update.scores) :] = moment.game.loss.output(update.scores), update.terms, update.pulls
    rows = (
        _row(moment, "Noise z", "ink", z, "Draw"),
        _row(moment, "Point u", "ink", u, "Draw"),
        _row(moment, "D(u)", "purple", scores, "Score"),
        _row(moment, "Loss ℓ", "ink", terms, "Loss"),
        _row(moment, "∂ℓ/∂t", "green", pulls, "Gradient"),
    )
    return sheet_panel("batch", "This batch", Sheet("", tuple(names), rows, decimals=3))


def _weights(moment: Moment) -> Panel:
    update, gradient, after = moment.update, np.full(4, np.nan), np.r_[moment.g, moment.d]
    before, rate = after.copy(), ""
    if update:
        own = slice(2) if moment.player == "G" else slice(2, 4)
        before[own] = update.before.weights
        gradient[own] = update.gradient
        rate = f",  μ = {number(update.rate)}"
    rows = (
        SheetRow("Weight", "ink", tuple(before.tolist())),
        _row(moment, "Gradient", "green", gradient, "Gradient"),
        _row(moment, "Updated", "ink", after, "Update"),
    )
    title = f"G = a z + b,  t = w u + c{rate}"
    return sheet_panel("weights", title, Sheet("", ("a", "b", "w", "c"), rows, decimals=3))
