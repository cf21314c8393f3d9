"""The linear lab's named views."""

import math

from estlab.engine.core.charts import Tab
from estlab.engine.labs.linear.geometry_panels import geometry_tabs
from estlab.engine.labs.linear.map_panel import MAP
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.sweep_panels import panel_key

SENSOR = "sensor"
TRIAL = Tab("trial", "One trial", (("signal",), ("matrices", "spectra")))


def tabs_of(plan: Plan) -> tuple[Tab, ...]:
    keys = tuple(map(panel_key, plan.plotted))
    across = len(keys) if len(keys) <= 3 else math.ceil(len(keys) ** 0.5)
    curves = Tab(
        "curves", "Error curves", tuple(keys[at : at + across] for at in range(0, len(keys), across))
    )
    slices = (panel_key(s) for s in plan.sweeps if plan.settings.has_map and s.key == plan.settings.map[0])
    maps = (Tab(MAP, "Who wins where", ((MAP, key),)) for key in slices)
    bend = next((key for key in keys if key.endswith("strength")), keys[0])
    sensor = () if plan.settings.linear else (Tab(SENSOR, "Sensor", ((SENSOR, bend),)),)
    return (curves, *maps, *sensor, *geometry_tabs(plan.settings), *[TRIAL] * plan.settings.show_example)
