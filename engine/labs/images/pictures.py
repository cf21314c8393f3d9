"""Generated pictures beside real ones, and the walk from one sample to another."""

from collections.abc import Mapping

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.charts import Colour, Panel, Picture, Touch, gallery, short
from estlab.engine.lab_common.training_curves import percent
from estlab.engine.labs.images.judge import Measures
from estlab.engine.labs.images.settings import SHOWN, ImagesSettings
from estlab.engine.labs.images.training import ImagesState, Trainer
from estlab.engine.numerics.neighbours import nearest
from estlab.engine.numerics.picture_space import as_pictures

_STORED_WHITE = 255
_WALK_PICTURES = 9
_FROM_FRAME: Colour = "blue"
_TO_FRAME: Colour = "green"
_BLEND_HANDLE = "blend "  # A picture of the walk has this handle, followed by its share of the way.


class Galleries:
    """The panels of pictures at one state. They all show the averaged G."""

    def __init__(self, trainer: Trainer, state: ImagesState, latest: Measures) -> None:
        self._trainer = trainer
        self._settings = trainer.settings
        self._weights = state.average
        self._latest = latest
        self._iteration = state.iteration
        self._generate = trainer.model(state.average)
        self._latent = trainer.judge.latent[:, :SHOWN]

    @cached_property
    def _samples(self) -> list[Picture]:
        """G's pictures for the fixed z."""
        pixels = as_pictures(self._generate(self._latent))
        return [Picture(f"Sample {slot + 1}", sample, slot) for slot, sample in enumerate(pixels)]

    def samples(self) -> Panel:
        """Return the grid of samples."""
        return gallery("samples", "Generated", self._samples, "always from the same z")

    def real(self) -> Panel:
        """Return held-out pictures. If a small set has too few, training pictures fill the grid."""
        held_out = self._trainer.pictures.held_out[:SHOWN]
        pictures = [
            Picture(f"Held-out picture {slot + 1}", pixels / _STORED_WHITE, slot)
            for slot, pixels in enumerate(held_out)
        ]
        for pixels in self._trainer.pictures.training[: SHOWN - len(held_out)]:
            pictures.append(Picture("A training picture", pixels / _STORED_WHITE, len(pictures)))
        answer = (
            f"{percent(self._latest.coverage)} of real pictures have a generated one close by. "
            f"With real pictures in place of G's, {percent(self._trainer.judge.real_coverage)} do."
        )
        subtitle = "that G was not trained on" if len(held_out) == SHOWN else ""
        return gallery("real", "Real", pictures, subtitle, answer=self._latest.dated(answer, self._iteration))

    def nearest(self) -> Panel:
        """Return each sample's nearest training picture, in that sample's place in the grid."""
        trainer = self._trainer
        rows = nearest(trainer.samples(self._weights, self._latent), trainer.judge.seen).rows
        pictures = []
        for slot, row in enumerate(rows):
            name = f"Training picture {row + 1}, nearest to sample {slot + 1}"
            pictures.append(Picture(name, trainer.pictures.training[row] / _STORED_WHITE, slot))
        return gallery("nearest", "Nearest in training", pictures, "to each sample", answer=self._copying())

    def _copying(self) -> str:
        """Return whether G copies. The distance is a median, so it speaks only for most of the samples."""
        generated = self._latest.nearest
        new = self._trainer.judge.held_out_distance
        verdict = "copies" if generated < self._trainer.judge.copy_distance else "not copies"
        sentence = (
            f"Most of G's samples are {verdict}. A typical one is {short(generated, 2)} "
            f"from its nearest training picture, and a new real picture is {short(new, 2)} from its own."
        )
        return self._latest.dated(sentence, self._iteration)

    def ends(self) -> Panel:
        """Return the grid of samples to click on, with a frame around each end of the walk."""
        frames = {self._settings.walk_to: _TO_FRAME, self._settings.walk_from: _FROM_FRAME}
        pictures = [
            Picture(sample.name, sample.pixels, sample.slot, colour=frames.get(number), handle=str(number))
            for number, sample in enumerate(self._samples, 1)
        ]
        return gallery(
            "ends", "Choose the ends", pictures, hint="click one, and shift-click another", width=2
        )

    def walk(self) -> Panel:
        """Return G's pictures at even steps from one end to the other."""
        shares = np.linspace(0, 1, _WALK_PICTURES)
        frames = {0: _FROM_FRAME, _WALK_PICTURES - 1: _TO_FRAME}
        pictures = []
        for slot, pixels in enumerate(as_pictures(self._generate(self._path(shares)))):
            name = f"{shares[slot]:.0%} of the way"
            handle = f"{_BLEND_HANDLE}{shares[slot]}"
            pictures.append(Picture(name, pixels, slot, colour=frames.get(slot), handle=handle))

        answer = (
            "G is continuous, so as z moves from one sample's to another's, the picture changes smoothly."
        )
        if self._settings.walk_from == self._settings.walk_to:
            answer = "Both ends are the same sample, so z does not move. Choose another for one end."
        hint = "click a picture to make it yours"
        return gallery("walk", "Latent walk", pictures, hint=hint, columns=_WALK_PICTURES, answer=answer)

    def own(self) -> Panel:
        """Return the picture at the user's place on the walk, with the sliders added to its z."""
        latent = self._path(np.array([self._settings.blend]))
        shifts = self._settings.shifts
        latent[: len(shifts), 0] += shifts
        (pixels,) = as_pictures(self._generate(latent))
        return gallery("own", "Your z", [Picture("Your own sample", pixels, 0)])

    def _path(self, shares: Array) -> Array:
        """Return z at these shares of the walk, as columns: cos(a)·start + sin(a)·end for a up to 90°.

        Along that quarter circle, z stays standard normal. A straight line would shrink it.
        """
        start = self._latent[:, self._settings.walk_from - 1]
        end = self._latent[:, self._settings.walk_to - 1]
        if self._settings.walk_from == self._settings.walk_to:
            return np.outer(start, np.ones_like(shares))
        angles = shares * np.pi / 2
        return np.outer(start, np.cos(angles)) + np.outer(end, np.sin(angles))


def touched(settings: ImagesSettings, touch: Touch) -> Mapping[str, float]:
    """Return the change that a click makes: to the place on the walk, or to one of its ends."""
    if touch.handle.startswith(_BLEND_HANDLE):
        return {"blend": float(touch.handle.removeprefix(_BLEND_HANDLE))}
    end = "walk_to" if touch.shifted else "walk_from"
    return {end: int(touch.handle)}
