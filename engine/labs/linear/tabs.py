"""The linear lab's named views."""

import math

from engine.core.charts import Tab
from engine.labs.linear.geometry_panels import geometry_tabs
from engine.labs.linear.plan import Plan

TRIAL = Tab("trial", "One trial", (("signal",), ("matrices", "spectra")))


def tabs_of(plan: Plan) -> tuple[Tab, ...]:
    keys = tuple(f"mse_vs_{sweep.key}" for sweep in plan.sweeps) or ("mse_vs_snr_db",)
    across = len(keys) if len(keys) <= 3 else math.ceil(len(keys) ** 0.5)
    curves = Tab(
        "curves", "Error curves", tuple(keys[at : at + across] for at in range(0, len(keys), across))
    )
    return (curves, *geometry_tabs(plan.settings), *[TRIAL] * plan.settings.show_example)
