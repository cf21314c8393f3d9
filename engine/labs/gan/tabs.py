"""The GAN lab's named views."""

from engine.core.charts import Tab

TABS = (
    Tab(
        "details",
        "Details",
        (
            ("samples", "optimal_d", "densities", "discriminator", "latent", "generator"),
            ("losses", "scores", "gradients", "distance", "modes"),
        ),
        (0.64, 0.36),
    ),
)
