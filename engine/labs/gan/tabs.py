"""The GAN lab's named views."""

from estlab.engine.core.charts import Tab

SAMPLE_PANELS = "samples", "optimal_d", "densities", "discriminator", "latent", "generator"
CURVE_PANELS = "losses", "scores", "gradients", "distance", "modes"

TABS = (
    Tab("stage", "Stage", (("stage", "story", "pipeline", "batch", "weights"),)),
    Tab("inside", "Inside", (("g_units",), ("d_units",))),
    Tab("convergence", "Convergence", (("distance", "modes"), ("losses", "scores", "gradients"))),
    Tab("modes", "Modes", (("all_modes", "one_mode"),)),
    Tab("loss", "Loss", (("reward", "omega", "distance"),)),
    Tab("details", "Details", (("story",), SAMPLE_PANELS, CURVE_PANELS), (0.2, 0.64, 0.36)),
)
