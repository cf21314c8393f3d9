"""Trains a generator of small pictures, as a GAN or as a VAE."""

from collections.abc import Container, Mapping
from typing import Any

from estlab.engine.core.charts import EVERY_PANEL, Tab, Touch, View
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.core.lab import Lab, LabEntry, Product, Table
from estlab.engine.lab_common.picture_sets import CREDITS, MODELS, generator_arrays
from estlab.engine.labs.images.curves import curve_panels
from estlab.engine.labs.images.pictures import Galleries
from estlab.engine.labs.images.settings import GROUPS, ImagesSettings
from estlab.engine.labs.images.training import LOSS_NAMES, MEASURES, ImagesState, Trainer
from estlab.engine.numerics.gan import Noise
from estlab.engine.numerics.optimisers import Learner


class ImagesLab(Lab[ImagesState, Noise]):
    """A step is one iteration."""

    settings: ImagesSettings
    question = "Can noise be turned into new pictures?"
    model = "x = G(z),  z ~ N(0, I)"
    tabs = (
        Tab("samples", "Samples", (("samples", "real"),)),
        Tab("walk", "Walk", (("ends", "own"), ("walk",)), (0.7, 0.3)),
        Tab("copying", "Copying", (("samples", "nearest"),)),
        Tab("training", "Training", (("coverage",), ("losses", "copying")), (0.55, 0.45)),
    )
    checkpoints = 12  # of 3 MB each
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
        galleries = Galleries(self.trainer, state)
        makers = {
            "samples": galleries.samples,
            "real": galleries.real,
            "nearest": galleries.nearest,
            "ends": galleries.ends,
            "own": galleries.own,
            "walk": galleries.walk,
        }
        rows = [tuple(make() for key, make in makers.items() if key in wanted)]
        if any(key in wanted for key in ("losses", "coverage", "copying")):
            rows.append(curve_panels(self.trainer, state, galleries.measures))
        are_few = len(self.trainer.pictures.training) < 100
        note = "These pictures are too few to measure coverage well." if are_few else ""
        credit = CREDITS.get(str(self.settings.dataset), "")
        return View(tuple(filter(None, rows)), (), note=note, credit=credit)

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
    return {"dataset": settings.dataset, "priors": (*MODELS, "mixture"), f"{settings.model}_file": file}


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
