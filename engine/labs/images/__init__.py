"""Trains a generator of small pictures, as a GAN or as a VAE."""

from collections.abc import Container, Mapping
from typing import Any

from engine.core.charts import EVERY_PANEL, Touch, View
from engine.core.data_file import Arrays, DataFile
from engine.core.lab import Lab, LabEntry, Product, Table
from engine.labs.images.panels import curve_panels, picture_panels
from engine.labs.images.settings import GROUPS, ImagesSettings
from engine.labs.images.training import LOSS_NAMES, MEASURES, ImagesState, Trainer
from engine.numerics.gan import Noise
from engine.numerics.optimisers import Learner
from engine.parts.picture_sets import CREDITS, MODELS, generator_arrays


class ImagesLab(Lab[ImagesState, Noise]):
    """A step is one iteration."""

    settings: ImagesSettings
    checkpoints = 24  # of 3 MB each
    saved_checkpoints = 4
    step_cost = 4

    def __init__(self, settings: ImagesSettings) -> None:
        self.settings, self.steps, self.trainer = settings, settings.iterations, Trainer(settings)

    def start(self) -> ImagesState:
        return self.trainer.start()

    def draw(self, index: int) -> Noise:
        return self.trainer.noise(index)

    def step(self, state: ImagesState, draw: Noise) -> ImagesState:
        return self.trainer.step(state, draw)

    def view(self, state: ImagesState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        rows = *picture_panels(self.trainer, state), curve_panels(self.trainer, state)
        note = "So few pictures are too few to measure coverage by." * (
            len(self.trainer.pictures.training) < 100
        )
        return View(
            rows,
            (),
            note=note,
            heights=(0.46, 0.21, 0.33),
            credit=CREDITS.get(str(self.settings.dataset), ""),
        )

    def tables(self, state: ImagesState) -> Mapping[str, Table]:
        measures = [(int(at), *rest) for at, *rest in self.trainer.measures(state).tolist()]
        losses = [(at, *row) for at, row in enumerate(state.losses.array().tolist(), 1)]
        return {
            "measures": Table(MEASURES, measures),
            "losses": Table(("iteration", *LOSS_NAMES[self.settings.model]), losses),
        }

    def archives(self, state: ImagesState) -> Mapping[str, Arrays]:
        return {"generator": generator_arrays(self.settings.model, state.average, self.trainer.pictures)}

    def summary(self, state: ImagesState) -> Table:
        (_, covered, distance), judge = self.trainer.measures(state)[-1].tolist(), self.trainer.judge
        rows = [
            ("generator", covered, distance),
            ("real", judge.real_coverage, judge.held_out_distance),
            ("gaussian", judge.gaussian_coverage, None),
        ]
        return Table(("samples", *MEASURES[1:]), rows)


def _touched(settings: ImagesSettings, touch: Touch) -> Mapping[str, Any]:
    if touch.handle.startswith("blend"):
        return {"blend": float(touch.handle.split()[1])}
    return {"walk_to" if touch.shifted else "walk_from": int(touch.handle)}


def _in_restore(settings: ImagesSettings, file: DataFile) -> Mapping[str, Any]:
    return {"dataset": settings.dataset, "priors": tuple(MODELS), f"{settings.model}_file": file}


_GENERATOR = Product("generator", ("restore", "generator", _in_restore))

IMAGES = LabEntry(
    "images",
    "Images",
    ImagesSettings,
    ImagesLab,
    GROUPS,
    product=_GENERATOR,
    touched=_touched,
    for_own_data=True,
    numerics=2,
    records={"images": ImagesState, "learner": Learner},
)
