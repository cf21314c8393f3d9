"""The GAN lab's named views."""

from estlab.engine.core.charts import Tab
from estlab.engine.labs.gan.settings import GanSettings

INSIDE = "inside"  # A click on G or D opens this view.

DETAIL_PANELS = ("samples", "optimal_d", "densities", "discriminator", "latent", "generator")
CURVE_PANELS = ("losses", "scores", "gradients", "distance", "modes")

TABS = (
    Tab("stage", "Stage", (("stage", "story", "pipeline", "batch", "weights"),)),
    Tab(INSIDE, "Inside", (("g_units",), ("d_units",))),
    Tab("convergence", "Convergence", (("distance", "modes"), ("losses", "scores", "gradients"))),
    Tab("modes", "Modes", (("all_modes", "one_mode"),)),
    Tab("loss", "Loss", (("reward", "omega"),)),
    Tab("details", "Details", (("story",), DETAIL_PANELS), heights=(0.2, 0.8)),
)


def tabs_for(settings: GanSettings) -> tuple[Tab, ...]:
    """Return the views that have something to show with these settings."""
    has_curves = any(curve != "modes" or settings.has_modes for curve in settings.curves)
    has_panels = {"convergence": has_curves, "modes": settings.has_modes}
    return tuple(tab for tab in TABS if has_panels.get(tab.key, True))
