"""For a GAN of four weights: every number so far, so that the next phase can be worked out by hand."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Colour, Panel, Sheet, SheetRow, sheet_panel
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.phase_equations import number

_SUBSCRIPTS = "₁₂"
_WEIGHTS = ("a", "b", "w", "c")
_OWN_WEIGHTS = {"G": slice(0, 2), "D": slice(2, 4)}
_DECIMALS = 3


def worksheet(moment: Moment) -> list[Panel]:
    """Return the table of the batch, and that of the weights."""
    return [_batch(moment), _weights(moment)]


def _row(moment: Moment, label: str, colour: Colour, values: Array, known_from: str) -> SheetRow:
    """Return a row that stays empty until the phase `known_from`."""
    if not moment.has_reached(known_from):
        values = np.full(len(values), np.nan)
    return SheetRow(label, colour, tuple(values.tolist()))


def _batch(moment: Moment) -> Panel:
    """Return a column for each real point and each generated one. In G's update the real ones stay empty."""
    count = moment.settings.batch
    subscripts = _SUBSCRIPTS[:count]
    columns = (*(f"x{n}" for n in subscripts), *(f"G(z{n})" for n in subscripts))

    z, points, scores, terms, pulls = np.full((5, len(columns)), np.nan)
    update = moment.update
    if update is not None:
        z[count:] = update.latent[0]
        points[count:] = update.fake[0]
        if update.real is not None:
            points[:count] = update.real[0]
        scored = slice(-len(update.scores), None)
        scores[scored] = moment.game.loss.output(update.scores)
        terms[scored] = update.terms
        pulls[scored] = update.pulls

    rows = (
        _row(moment, "Noise z", "ink", z, "Draw"),
        _row(moment, "Point u", "ink", points, "Draw"),
        _row(moment, "D(u)", "purple", scores, "Score"),
        _row(moment, "Loss ℓ", "ink", terms, "Loss"),
        _row(moment, "∂ℓ/∂t", "green", pulls, "Gradient"),
    )
    return sheet_panel("batch", "This batch", Sheet("", columns, rows, decimals=_DECIMALS))


def _weights(moment: Moment) -> Panel:
    """Return a column for each weight. Only the player that is learning has a gradient."""
    after = np.concatenate([moment.g, moment.d])
    before = after.copy()
    gradient = np.full(len(_WEIGHTS), np.nan)
    title = "G = a z + b,  t = w u + c"
    update = moment.update
    if update is not None:
        own = _OWN_WEIGHTS[update.player]
        before[own] = update.before.weights
        gradient[own] = update.gradient
        title += f",  μ = {number(update.rate)}"

    rows = (
        SheetRow("Weight", "ink", tuple(before.tolist())),
        _row(moment, "Gradient", "green", gradient, "Gradient"),
        _row(moment, "Updated", "ink", after, "Update"),
    )
    return sheet_panel("weights", title, Sheet("", _WEIGHTS, rows, decimals=_DECIMALS))
