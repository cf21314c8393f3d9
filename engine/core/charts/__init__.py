"""Charts as plain data. The window and the figure export draw the same panels.

A `View` is all that a lab shows at one moment. It holds rows of `Panel`s, and a panel holds marks, such as
a `Line`. Saved work stores these classes, so a field keeps its name, and a new field needs a default.
"""

from estlab.engine.core.charts.axis import Axis
from estlab.engine.core.charts.legend import LegendEntry
from estlab.engine.core.charts.marks import (
    Arrows,
    Heat,
    Image,
    Line,
    Picture,
    Points,
    Span,
    Story,
    Touch,
    VerticalRule,
    Words,
    ellipse,
)
from estlab.engine.core.charts.panel import (
    Box,
    Flight,
    Flow,
    Layout,
    Link,
    Mark,
    Panel,
    gallery,
    plain_panel,
    sheet_panel,
)
from estlab.engine.core.charts.sheet import Sheet, SheetRow
from estlab.engine.core.charts.style import (
    BAND_OPACITY,
    DASHED,
    DIVERGING,
    DOT_OPACITY,
    DOTTED,
    FAINT_OPACITY,
    HEAT,
    HEAT_OPACITY,
    PALETTE,
    SOLID,
    SUBSCRIPTED,
    Colour,
    Dash,
    Marker,
    Style,
)
from estlab.engine.core.charts.view import EVERY_PANEL, Tab, View
from estlab.engine.core.wording import short

__all__ = [
    "BAND_OPACITY",
    "DASHED",
    "DIVERGING",
    "DOTTED",
    "DOT_OPACITY",
    "EVERY_PANEL",
    "FAINT_OPACITY",
    "HEAT",
    "HEAT_OPACITY",
    "PALETTE",
    "SOLID",
    "SUBSCRIPTED",
    "Arrows",
    "Axis",
    "Box",
    "Colour",
    "Dash",
    "Flight",
    "Flow",
    "Heat",
    "Image",
    "Layout",
    "LegendEntry",
    "Line",
    "Link",
    "Mark",
    "Marker",
    "Panel",
    "Picture",
    "Points",
    "Sheet",
    "SheetRow",
    "Span",
    "Story",
    "Style",
    "Tab",
    "Touch",
    "VerticalRule",
    "View",
    "Words",
    "ellipse",
    "gallery",
    "plain_panel",
    "sheet_panel",
    "short",
]
