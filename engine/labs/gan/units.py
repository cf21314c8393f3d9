"""Inside the networks: what each hidden unit responds to, layer by layer."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Box, Colour, Flow, Heat, Line, Link, Panel, Span, Style, plain_panel
from estlab.engine.core.wording import counted
from estlab.engine.lab_common.points.region import all_combinations
from estlab.engine.labs.gan.boxes import PLAYER_COLOURS, d_box, g_box
from estlab.engine.labs.gan.moment import Moment

_CELLS_A_TILE_SIDE = 20
_UNIT_SQUARE = ((0.0, 1.0), (0.0, 1.0))
_TILE_MARGIN = 0.1  # A curve leaves this share of its tile free at each edge.
_LEAST_RESPONSE = 1e-12  # It stands in for 0, to avoid dividing by it.

_ABOUT_LAYERS = "A network is layers of simple units, and each layer feeds the next."
_ABOUT_TILES = (
    "A small tile shows one unit's output over the whole plane of inputs: "
    "coloured where it is above 0, and grey where it is below."
)
_ABOUT_CURVES = "A small curve is one unit: its response to each input of the network."


def unit_panels(moment: Moment) -> list[Panel]:
    """Return the inside of G, and that of D."""
    return [_inside_g(moment), _inside_d(moment)]


def _inside_g(moment: Moment) -> Panel:
    """Return G's units over the first two entries of z, with the others at 0."""
    latent = moment.latent
    z = _inputs([(-latent.reach, latent.reach)] * min(latent.size, 2))
    layers = moment.game.generator.forward(moment.g, latent.padded(z)).units
    subtitle = "its input is the noise z"
    if latent.size > 2:
        subtitle += f", of whose {latent.size} entries 2 are shown"
    output = replace(g_box(moment), title="G(z) against z" if moment.on_line else "G bends a grid in z")
    return _inside("G", subtitle, layers, len(z), output)


def _inside_d(moment: Moment) -> Panel:
    """Return D's units over the region of the data."""
    x = _inputs(moment.region.spans)
    layers = moment.game.discriminator.forward(moment.d, x / moment.data.scale).units
    title = "The score D(x)" if moment.on_line else "D(x): yellow is high"
    return _inside("D", "its input is a point x", layers, len(x), d_box(moment, "d", title, moment.d_map))


def _inputs(spans: Sequence[Span]) -> Array:
    """Return a grid of inputs over one or two spans, as columns."""
    return all_combinations([np.linspace(low, high, _CELLS_A_TILE_SIDE) for low, high in spans])


def _inside(player: str, subtitle: str, layers: list[Array], dimensions: int, output: Panel) -> Panel:
    """Return a row of boxes: one for each hidden layer's responses, (units, inputs), and then the output."""
    colour = PLAYER_COLOURS[player]
    panels = [_layer(number, responses, dimensions, colour) for number, responses in enumerate(layers, 1)]
    panels.append(output)
    keys = tuple(panel.key for panel in panels)
    boxes = tuple(Box(panel, colour) for panel in panels)
    links = tuple(Link(source, target) for source, target in pairwise(keys))

    about = f"{_ABOUT_LAYERS} {_ABOUT_TILES if dimensions == 2 else _ABOUT_CURVES}"
    if not layers:
        subtitle = "It has no hidden units."
        about = ""
    title = f"Inside {player}"
    flow = Flow(title, boxes, links, layouts=((keys,),))
    return plain_panel(f"{player.lower()}_units", title, flow, subtitle=subtitle, answer=about)


def _layer(number: int, responses: Array, dimensions: int, colour: Colour) -> Panel:
    """Return the units in a square of tiles, in reading order. Each is scaled to its own largest response."""
    side = math.ceil(math.sqrt(len(responses)))
    scaled = responses / np.maximum(np.abs(responses).max(axis=1, keepdims=True), _LEAST_RESPONSE)
    tiles = _curves(scaled, side, colour) if dimensions == 1 else _maps(scaled, side, colour)
    return plain_panel(
        f"layer {number}",
        f"Layer {number}: {counted(len(responses), 'unit')}",
        tiles,
        _rulings(side),
        frame=_UNIT_SQUARE,
        colour_range=(-1, 1),
    )


def _tile_places(units: int, side: int) -> tuple[Array, Array]:
    """Return each unit's column from the left, and its row from the bottom."""
    rows_from_top, columns = np.divmod(np.arange(units), side)
    return columns, side - 1 - rows_from_top


def _curves(scaled: Array, side: int, colour: Colour) -> Line:
    """Return a curve in each tile, as one line with a gap after each."""
    columns, rows = _tile_places(len(scaled), side)
    across = np.append(np.linspace(_TILE_MARGIN, 1 - _TILE_MARGIN, _CELLS_A_TILE_SIDE), np.nan)
    up = np.pad(0.5 + (0.5 - _TILE_MARGIN) * scaled, ((0, 0), (0, 1)), constant_values=np.nan)
    x = (columns[:, None] + across) / side
    y = (rows[:, None] + up) / side
    return Line("Units", (), Style(colour, weight=0.7), x.ravel(), y.ravel())


def _maps(scaled: Array, side: int, colour: Colour) -> Heat:
    """Return a map in each tile, as one heat map."""
    columns, rows = _tile_places(len(scaled), side)
    sheet = np.full((side, _CELLS_A_TILE_SIDE, side, _CELLS_A_TILE_SIDE), np.nan)
    sheet[columns, :, rows] = scaled.reshape(-1, _CELLS_A_TILE_SIDE, _CELLS_A_TILE_SIDE)
    return Heat(
        "Units", (), sheet.reshape(side * _CELLS_A_TILE_SIDE, -1), _UNIT_SQUARE, colours=("grey", colour)
    )


def _rulings(side: int) -> Line:
    """Return the lines between the tiles: the upright ones, and then the level ones."""
    cuts = np.arange(1, side) / side
    at_cut = np.repeat(cuts, 3)
    end_to_end = np.tile([0, 1, np.nan], len(cuts))
    x = np.concatenate([at_cut, end_to_end])
    y = np.concatenate([end_to_end, at_cut])
    return Line("", (), Style("grey", weight=0.45, faint=True), x, y)
