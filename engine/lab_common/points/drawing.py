"""How real and generated points are drawn on a stage, and how its marks move."""

from dataclasses import dataclass, field, replace

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    Arrows,
    Axis,
    Colour,
    Heat,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Style,
)
from estlab.engine.lab_common.points.data import PointData
from estlab.engine.lab_common.points.region import Region

ON_STAGE = 300  # A stage draws this many points of each kind.

_NARROW_SD = 0.04  # It is in the networks' units. A narrower mode is about as small as one marker.
_WIDE_RING = 6.0  # This and the next two are areas, as multiples of a marker's usual one.
_RING = 0.8
_DOT = 0.55


def dots(colour: Colour, weight: float = 1.0) -> Style:
    """Return the style of a cloud of samples."""
    return Style(colour, marker="circle", weight=weight, joined=False)


# Real points are rings, so they show even under generated ones.
REAL = LegendEntry("real", "Real", replace(dots("blue", 1.5), hollow=True), "The data.")
GENERATED = LegendEntry("generated", "Generated", dots("vermilion"), "The generator's samples.")


@dataclass
class Drawing:
    """The marks of a panel that is being put together, and where the moving ones start."""

    title: str = ""
    marks: list[Mark] = field(default_factory=list)
    starts: list[Mark] = field(default_factory=list)

    def add(self, *marks: Mark) -> None:
        """Add marks that stand still."""
        self.marks.extend(marks)

    def add_moving(self, mark: Line | Points | Arrows | Heat, **start: Array | None) -> None:
        """Add a mark that moves into place from these values of its fields. Its name must be unique."""
        self.marks.append(mark)
        self.starts.append(replace(mark, **start))  # type: ignore[arg-type]

    def panel(self, key: str, x: Axis, y: Axis) -> Panel:
        """Return the drawing on these axes."""
        return Panel(key, self.title, x, y, tuple(self.marks), starts=tuple(self.starts))


def real_points(data: PointData) -> Points:
    """Return the real samples in the plane, as rings.

    Around a narrow mode the rings are large, so that they show around the heap of generated points.
    """
    is_narrow = data.has_modes and data.law.sd < _NARROW_SD * data.scale
    x, y = data.known_real[:, :ON_STAGE]
    return REAL.points(x, y, size=_WIDE_RING if is_narrow else _RING)


def generated_points(samples: Array, entry: LegendEntry = GENERATED) -> Points:
    """Return the first of the generated samples in the plane, as dots."""
    x, y = samples[:, :ON_STAGE]
    return entry.points(x, y, size=_DOT)


def density_band(entry: LegendEntry, x: Array, height: Array, base: float, faint: bool = False) -> Line:
    """Return a density on a line, as a shaded hill of this height that stands on the level `base`."""
    top = base + height
    bottom = 0 * top + base  # It has gaps wherever the top has.
    style = Style(entry.style.colour, weight=0.5, faint=faint)
    return Line(f"{entry.label} density, scaled", (entry.key,), style, x, top, low=bottom, high=top)


def plane_panel(key: str, drawing: Drawing, region: Region, samples: Array) -> Panel:
    """Return a square panel of the region. Its subtitle says if many of the samples lie outside."""
    panel = drawing.panel(key, Axis("x₁", quiet=True), Axis("x₂", quiet=True))
    return replace(panel, frame=region.plane, square=True, subtitle=region.out_of_view(samples))
