"""The linear lab's named views."""

import math

from estlab.engine.core.charts import Layout, Tab
from estlab.engine.labs.linear.claim_panels import CLAIMS
from estlab.engine.labs.linear.geometry_panels import geometry_tabs
from estlab.engine.labs.linear.map_panel import MAP
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.sweep_panels import panel_key

SENSOR = "sensor"
TRIAL = Tab("trial", "One trial", (("signal",), ("matrices", "spectra")))
_MOST_IN_ONE_ROW = 3


def tabs_of(plan: Plan) -> tuple[Tab, ...]:
    """List the views that these settings have something to show in."""
    settings = plan.settings
    tabs = [Tab("curves", "Error curves", _in_rows([panel_key(sweep) for sweep in plan.plotted]))]
    if settings.has_map:
        x_key, _ = settings.map
        through_setting = plan.sweep_of(x_key)
        assert through_setting is not None
        tabs.append(Tab(MAP, "Who wins where", ((MAP, panel_key(through_setting)),)))
    if any(series.estimator.learns for series in plan.claims.series):
        tabs.append(CLAIMS)
    if not settings.linear:
        # The errors beside the sensor's curve are against its strength, if that is plotted.
        beside = next((sweep for sweep in plan.plotted if sweep.key == "strength"), plan.plotted[0])
        tabs.append(Tab(SENSOR, "Sensor", ((SENSOR, panel_key(beside)),)))
    tabs += geometry_tabs(settings)
    if settings.show_example:
        tabs.append(TRIAL)
    return tuple(tabs)


def _in_rows(keys: list[str]) -> Layout:
    """Lay panels out in one row if they are few, and else in about a square."""
    across = len(keys) if len(keys) <= _MOST_IN_ONE_ROW else math.ceil(len(keys) ** 0.5)
    return tuple(tuple(keys[start : start + across]) for start in range(0, len(keys), across))
