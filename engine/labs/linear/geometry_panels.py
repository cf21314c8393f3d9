"""The two views that show why a rule wins, and which panels each has."""

from collections.abc import Container

from estlab.engine.core.charts import Panel, Tab
from estlab.engine.labs.linear.geometry import geometry_of, linear_rules
from estlab.engine.labs.linear.plane_panels import errors_panel, priors_panel
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.why_panels import fan_panel, pairs_panel, split_panel

_WHY = Tab("why", "Why", (("pairs", "fan", "split"),))
_PLANE = Tab("plane", "Priors and errors", (("priors", "errors"),))
_BUILDERS = {
    "pairs": pairs_panel,
    "fan": fan_panel,
    "split": split_panel,
    "priors": priors_panel,
    "errors": errors_panel,
}


def geometry_tabs(settings: LinearSettings) -> tuple[Tab, ...]:
    """List the views that apply. Both need a linear rule, and the plane needs two entries of y."""
    if not linear_rules(settings):
        return ()
    return (_WHY, _PLANE) if settings.n_y > 1 else (_WHY,)


def geometry_panels(settings: LinearSettings, wanted: Container[str]) -> tuple[Panel, ...]:
    """Give the wanted panels of the views that apply."""
    keys = []
    for tab in geometry_tabs(settings):
        (row,) = tab.rows
        keys += [key for key in row if key in wanted]
    return tuple(_BUILDERS[key](settings, geometry_of(settings)) for key in keys)
