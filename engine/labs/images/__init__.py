"""Trains a generator of small pictures, as a GAN, a VAE or a diffusion model."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, Panel, Tab, View
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.core.lab import Lab, LabEntry, Product, Table
from estlab.engine.lab_common.picture_sets import CREDITS, MODELS, ONE_PASS_MODELS, generator_arrays
from estlab.engine.labs.images.curves import Curves
from estlab.engine.labs.images.denoising import FOLLOWED, Strips
from estlab.engine.labs.images.judge import Measures
from estlab.engine.labs.images.pictures import Galleries, touched
from estlab.engine.labs.images.settings import GROUPS, ImagesSettings
from estlab.engine.labs.images.training import LOSS_NAMES, Draw, ImagesState, Trainer
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.picture_diffusion import PictureDiffusion
from estlab.engine.numerics.sampling import stream

_FEW_PICTURES = 100  # With fewer, the coverage is a share of under 50 pictures.
_TABS = (
    Tab("samples", "Samples", (("samples", "real"),)),
    Tab("walk", "Walk", (("ends", "own"), ("walk",)), heights=(0.7, 0.3)),
    Tab("copying", "Copying", (("samples", "nearest"),)),
    Tab("training", "Training", (("coverage",), ("losses", "copying")), heights=(0.5, 0.5)),
)
_DENOISING_TAB = Tab("denoising", "From noise", (("noisy",), ("guesses",)))


class ImagesLab(Lab[ImagesState, Draw]):
    """A step is one iteration."""

    settings: ImagesSettings
    question = "Can noise be turned into new pictures?"
    model = "x = G(z),  z ~ N(0, I)"
    terms = "The generator G turns random numbers z into a picture, called a sample."
    checkpoints = 12  # Each takes 3 MB.
    saved_checkpoints = 4
    step_cost = 4

    def __init__(self, settings: ImagesSettings) -> None:
        self.settings = settings
        self.steps = settings.iterations
        self.trainer = Trainer(settings)
        self.tabs = (_DENOISING_TAB, *_TABS) if settings.is_diffusion else _TABS

    def start(self) -> ImagesState:
        return self.trainer.start()

    def draw(self, index: int) -> Draw:
        return self.trainer.noise(index)

    def step(self, state: ImagesState, draw: Draw) -> ImagesState:
        return self.trainer.step(state, draw)

    def view(self, state: ImagesState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        measures = self.trainer.measures_to_show(state)
        galleries = Galleries(self.trainer, state, measures[-1])
        curves = Curves(self.trainer, state, measures)
        picture_makers = {
            "samples": galleries.samples,
            "real": galleries.real,
            "nearest": galleries.nearest,
            "ends": galleries.ends,
            "own": galleries.own,
            "walk": galleries.walk,
        }
        curve_makers = {"losses": curves.losses, "coverage": curves.coverage, "copying": curves.copying}
        rows: list[tuple[Panel, ...]] = []
        model = self.trainer.model(state.average)
        if isinstance(model, PictureDiffusion) and ("noisy" in wanted or "guesses" in wanted):
            strips = Strips(model, self.trainer.judge.latent[:, :FOLLOWED])
            rows += [(strips.noisy(),), (strips.guesses(),)]
        for makers in (picture_makers, curve_makers):
            row = tuple(make() for key, make in makers.items() if key in wanted)
            if row:
                rows.append(row)

        are_few = len(self.trainer.pictures.training) < _FEW_PICTURES
        note = "These pictures are too few to measure coverage well." if are_few else ""
        credit = CREDITS.get(str(self.settings.dataset), "")
        return View(tuple(rows), (), note=note, credit=credit)

    def tables(self, state: ImagesState) -> Mapping[str, Table]:
        measures = [(int(row.iteration), row.coverage, row.nearest) for row in self.trainer.measures(state)]
        losses = [(iteration, *row) for iteration, row in enumerate(state.losses.array().tolist(), 1)]
        return {
            "measures": Table(Measures._fields, measures),
            "losses": Table(("iteration", *LOSS_NAMES[self.settings.model]), losses),
        }

    def archives(self, state: ImagesState) -> Mapping[str, Arrays]:
        return {"generator": generator_arrays(self.settings.model, state.average, self.trainer.pictures)}

    def sample(self, state: ImagesState, count: int, seed: int) -> Array:
        latent = stream(seed).standard_normal((self.settings.z_size, count), np.float32)
        return self.trainer.model(state.average)(latent).clip(0, 1)

    def summary(self, state: ImagesState) -> Table:
        latest = self.trainer.measures(state)[-1]
        judge = self.trainer.judge
        rows = [
            ("generator", latest.coverage, latest.nearest),
            ("real", judge.real_coverage, judge.held_out_distance),
            ("gaussian", judge.gaussian_coverage, None),
        ]
        return Table(("samples", "coverage", "nearest"), rows)


def _in_restore(settings: ImagesSettings, file: DataFile) -> Mapping[str, Any]:
    """Return the settings with which the restore lab uses a saved generator on the same pictures."""
    generators = MODELS if settings.is_diffusion else ONE_PASS_MODELS
    return {"dataset": settings.dataset, "priors": (*generators, "mixture"), f"{settings.model}_file": file}


_GENERATOR = Product("generator", ("restore", "generator", _in_restore))

IMAGES = LabEntry(
    "images",
    ImagesSettings,
    ImagesLab,
    GROUPS,
    product=_GENERATOR,
    touched=touched,
    for_own_data=True,
    numerics=2,
    records={"images": ImagesState, "learner": Learner},
)
