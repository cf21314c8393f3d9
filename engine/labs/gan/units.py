"""Inside the networks: what each hidden unit responds to, layer by layer."""

import math
from itertools import pairwise

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Box, Colour, Flow, Heat, Line, Link, Mark, Panel, Style, plain_panel
from estlab.engine.labs.gan.latent_panel import latent_reach
from estlab.engine.labs.gan.layers import GENERATED, LEARNED_D
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.pipeline import d_box, g_box

_CELLS = 20  # along each side of a unit's tile
_UNIT = (0.0, 1.0), (0.0, 1.0)

ABOUT = "Each tile is one unit. It is coloured for the inputs that make it respond, and a blank one is dead."
ABOUT_CURVES = "Each curve is one unit's response to its input. A flat one is dead."


def g_units(moment: Moment) -> Panel:
    s, reach = moment.settings, latent_reach(moment.settings)
    z = _inputs([(-reach, reach)] * min(s.latent_size, 2))
    hidden = moment.game.generator.forward(moment.g, np.pad(z, ((0, s.latent_size - len(z)), (0, 0)))).hidden
    subtitle = "over the noise z" if s.latent_size <= 2 else f"over 2 of the {s.latent_size} entries of z"
    return _network("G", subtitle, hidden[:, :-1], len(z), g_box(moment), GENERATED.style.colour)


def d_units(moment: Moment) -> Panel:
    x = _inputs(list(moment.data.box))
    hidden = moment.game.discriminator.forward(moment.d, x / moment.data.scale).hidden
    output = d_box(moment, "d", "D", moment.d_map)
    return _network("D", "over the data x", hidden[:, :-1], len(x), output, LEARNED_D.style.colour)


def _inputs(spans: list[tuple[float, float]]) -> Array:
    axes = (np.linspace(low, high, _CELLS) for low, high in spans)
    return np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(spans), -1)


def _network(name: str, subtitle: str, layers: Array, inputs: int, output: Panel, colour: Colour) -> Panel:
    panels = [
        plain_panel(
            f"layer {n}",
            f"Layer {n}",
            _tiles(units, inputs, colour),
            _rulings(len(units)),
            frame=_UNIT,
            colour_range=(-1, 1),
        )
        for n, units in enumerate(layers, 1)
    ]
    keys = tuple(panel.key for panel in (*panels, output))
    boxes = tuple(Box(p, colour) for p in (*panels, output))
    links = tuple(Link(*pair) for pair in pairwise(keys))
    about = (ABOUT if inputs == 2 else ABOUT_CURVES) if panels else ""
    subtitle = subtitle if panels else "It has no hidden units."
    flow = Flow(f"Inside {name}", boxes, links, ((keys,),))
    return plain_panel(f"{name.lower()}_units", f"Inside {name}", flow, subtitle=subtitle, answer=about)


def _side(units: int) -> int:
    return math.ceil(math.sqrt(units))


def _rulings(units: int) -> Line:
    cuts = np.arange(1, _side(units)) / _side(units)
    across, along = np.repeat(cuts, 3), np.tile([0, 1, np.nan], len(cuts))
    return Line("", (), Style("grey", weight=0.45, faint=True), np.r_[across, along], np.r_[along, across])


def _tiles(units: Array, inputs: int, colour: Colour) -> Mark:
    """Set the units out in a square, in reading order. Each is scaled to its own largest response."""
    side = _side(len(units))
    scaled = units / np.maximum(np.abs(units).max(axis=1, keepdims=True), 1e-12)
    row, column = np.divmod(np.arange(len(units)), side)
    if inputs == 1:
        along = np.append(np.linspace(0.1, 0.9, _CELLS), np.nan)
        height = np.pad(0.5 + 0.4 * scaled, ((0, 0), (0, 1)), constant_values=np.nan)
        x, y = (column[:, None] + along) / side, (side - 1 - row[:, None] + height) / side
        return Line("Units", (), Style(colour, weight=0.7), x.ravel(), y.ravel())
    sheet = np.full((side, _CELLS, side, _CELLS), np.nan)
    sheet[column, :, side - 1 - row] = scaled.reshape(-1, _CELLS, _CELLS)
    return Heat("Units", (), sheet.reshape(side * _CELLS, -1), _UNIT, colours=("grey", colour))
