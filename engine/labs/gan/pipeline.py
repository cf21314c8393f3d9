"""The path from noise to the losses, in boxes that are live pictures. Each phase lights its own part."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    Box,
    Colour,
    Flight,
    Flow,
    Layout,
    Link,
    Panel,
    Points,
    Style,
    plain_panel,
)
from estlab.engine.lab_common.points.mixtures import even_shares
from estlab.engine.labs.gan.boxes import PLAYER_COLOURS, d_box, data_box, g_box, losses_box
from estlab.engine.labs.gan.latent_panel import LATENT_MARGIN
from estlab.engine.labs.gan.legend import GENERATED, OPTIMAL_D, REAL
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.tabs import INSIDE

_RESTING_POINTS_A_BOX = 200
_GOLDEN_SHARE = 0.618  # Its multiples, less their whole parts, fill [0, 1] evenly.

# A point z has the colour of the part of the data where it lands.
_LANDING_COLOURS: tuple[Colour, ...] = ("green", "purple", "amber", "sky", "wine")

_LAYOUTS: tuple[Layout, ...] = (
    (("z", "g", "fake", "real"), ("losses", "losses", "d", "best")),
    (("z", "g", "fake"), ("real", "d", "best"), ("losses", "losses", "losses")),
    (("z", "g"), ("real", "fake"), ("best", "d"), ("losses", "losses")),
)
_LINKS = (("z", "g"), ("g", "fake"), ("fake", "d"), ("real", "d"), ("d", "losses"))
_LIT_BOXES = {
    ("D", "Draw"): {"z", "g", "fake", "real"},
    ("D", "Score"): {"fake", "real", "d"},
    ("D", "Loss"): {"d", "losses"},
    ("D", "Gradient"): {"d", "losses"},
    ("D", "Update"): {"d", "best"},
    ("G", "Draw"): {"z", "g", "fake"},
    ("G", "Score"): {"fake", "d"},
    ("G", "Loss"): {"d", "losses"},
    ("G", "Gradient"): {"g", "fake", "d", "losses"},
    ("G", "Update"): {"g"},
}


def pipeline_panel(moment: Moment) -> Panel:
    """Return the boxes and their arrows as one panel."""
    return plain_panel("pipeline", "From noise to losses", _Pipeline(moment).flow(), hint="click G or D")


class _Pipeline:
    """It shows fixed samples at rest, and the batch during a phase."""

    def __init__(self, moment: Moment) -> None:
        self._moment = moment
        self._z = moment.data.held_noise[:, :_RESTING_POINTS_A_BOX]
        self._fake = moment.held_fake[:, :_RESTING_POINTS_A_BOX]
        self._real = moment.data.known_real[:, :_RESTING_POINTS_A_BOX]
        update = moment.update
        if update is not None:
            self._z = update.latent
            self._fake = moment.generate(update.latent)
            if update.real is not None:
                self._real = update.real * moment.data.scale
        self._colour_numbers = _landings(moment, self._fake) % len(_LANDING_COLOURS)

    def flow(self) -> Flow:
        """Return the boxes, the links between them, and the points that travel in this phase."""
        links = []
        for source, target in _LINKS:
            is_lit = self._is_lit(source) and self._is_lit(target)
            links.append(Link(source, target, is_lit, backwards=is_lit and self._moment.phase == "Gradient"))
        return Flow("Pipeline", self._boxes(), tuple(links), _LAYOUTS, self._flights())

    def _is_lit(self, key: str) -> bool:
        """Tell whether a box takes part in this phase. At rest they all do."""
        update = self._moment.update
        return update is None or key in _LIT_BOXES[update.player, self._moment.phase]

    def _boxes(self) -> tuple[Box, ...]:
        moment = self._moment
        reach = LATENT_MARGIN * moment.latent.reach
        noise = self._by_landing("z", self._z)
        # During Draw the generated points are still on their way.
        fake = [] if moment.phase == "Draw" else self._by_landing("G(z)", self._fake)
        real = self._dots("x", REAL.style.colour, self._real)
        best_title = "Optimal D" if moment.is_exact else "≈ Optimal D"

        def box(panel: Panel, colour: Colour, opens: str = "") -> Box:
            return Box(panel, colour, self._is_lit(panel.key), opens)

        return (
            box(plain_panel("z", "Noise z", *noise, frame=((-reach, reach), (-reach, reach))), "ink"),
            box(g_box(moment), PLAYER_COLOURS["G"], opens=INSIDE),
            box(data_box(moment, "fake", "G(z)", *fake), PLAYER_COLOURS["G"]),
            box(data_box(moment, "real", "Real x", real), REAL.style.colour),
            box(self._moving_d(), PLAYER_COLOURS["D"], opens=INSIDE),
            box(d_box(moment, "best", best_title, moment.optimal_d, OPTIMAL_D.style), "ink"),
            box(losses_box(moment), "ink"),
        )

    def _moving_d(self) -> Panel:
        """Return D's box. In the phase that updates D, it starts from the old D."""
        moment = self._moment
        panel = d_box(moment, "d", "D", moment.d_map)
        old = moment.weights_before_step("D")
        if old is None:
            return panel
        return replace(panel, starts=d_box(moment, "d", "D", moment.d_on_grid(old)).marks)

    def _flights(self) -> tuple[Flight, ...]:
        """Return the points that travel: through G during Draw, and into D during Score."""
        update = self._moment.update
        if self._moment.phase == "Draw":
            return self._through_g()
        if self._moment.phase != "Score" or update is None:
            return ()
        fake = self._into_d("fake", "G(z)", GENERATED.style.colour, self._fake)
        if update.player == "G":
            return (fake,)
        return self._into_d("real", "x", REAL.style.colour, self._real), fake

    def _through_g(self) -> tuple[Flight, ...]:
        """Return a flight for each colour of z. If G is a curve, the points pass over it."""
        within_g = np.array([self._z[0], self._fake[0]]) if self._moment.on_line else self._fake
        stops = zip(
            self._by_landing("z", self._z),
            self._by_landing("G(z)", within_g),
            self._by_landing("G(z)", self._fake),
            strict=True,
        )
        return tuple(Flight((("z", start), ("g", middle), ("fake", end))) for start, middle, end in stops)

    def _into_d(self, box: str, name: str, colour: Colour, samples: Array) -> Flight:
        """Return the flight of samples from their box to D's. If D is a curve, they land on it."""
        start = self._dots(name, colour, samples)
        end = replace(start, y=self._moment.discriminate(samples)) if self._moment.on_line else start
        return Flight(((box, start), ("d", end)))

    def _by_landing(self, name: str, columns: Array) -> list[Points]:
        """Return a point for each z, at its column of `columns`, as one mark for each landing colour."""
        marks = []
        for number, colour in enumerate(_LANDING_COLOURS):
            points = self._dots(name, colour, columns)
            some = self._colour_numbers == number
            marks.append(replace(points, x=points.x[some], y=points.y[some]))
        return marks

    def _dots(self, name: str, colour: Colour, columns: Array) -> Points:
        """Return dots at the first two rows. With one row they are spread upwards, to tell them apart."""
        count = columns.shape[1]
        y = columns[1] if len(columns) > 1 else (np.arange(count) * _GOLDEN_SHARE + 0.3) % 1 - 0.5
        style = Style(colour, weight=_dot_weight(self._z.shape[1]), joined=False)
        return Points(name, (), style, columns[0], y)


def _dot_weight(count: int) -> float:
    """Return the size of the dots, which is larger if they are few."""
    if count <= 16:
        return 2.0
    return 1.0 if count <= 100 else 0.8


def _landings(moment: Moment, samples: Array) -> Array:
    """Return the number of each sample's nearest mode, or of the nearest of a few places along the data."""
    law = moment.data.law
    colours = len(_LANDING_COLOURS)
    if moment.on_line:
        places = np.quantile(moment.data.held_real[:, :_RESTING_POINTS_A_BOX], even_shares(colours))[None]
    elif moment.data.has_modes:
        places = law.centres
    else:
        places = law.centres[:, :: max(law.components // colours, 1)]
    squared_distances = ((samples[:, :, None] - places[:, None]) ** 2).sum(axis=0)
    return squared_distances.argmin(axis=1)
