"""Generated pictures beside real ones, and the walk from one sample to another."""

from functools import cached_property

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Colour, Panel, Picture, gallery, short
from estlab.engine.labs.images.settings import SHOWN, SLIDERS
from estlab.engine.labs.images.training import ImagesState, Trainer
from estlab.engine.numerics.neighbours import nearest
from estlab.engine.numerics.picture_space import as_pictures

_WALK = 9
_COPYING = 0.5  # Samples this much nearer to the training set than new real pictures are called copies.


class Galleries:
    def __init__(self, trainer: Trainer, state: ImagesState) -> None:
        self._trainer, self._state, self._settings = trainer, state, trainer.settings
        self._generate = trainer.pictures.space.generator(state.average)
        self._latent = trainer.judge.latent[:, :SHOWN]

    @cached_property
    def measures(self) -> Array:
        return self._trainer.measures(self._state)

    def samples(self) -> Panel:
        pictures = [Picture(f"Sample {n + 1}", pixels, n) for n, pixels in enumerate(self._sample_pixels)]
        return gallery("samples", "Generated", pictures, "always from the same z")

    def ends(self) -> Panel:
        s = self._settings
        frames: dict[int, Colour] = {s.walk_to - 1: "green", s.walk_from - 1: "blue"}
        pictures = [
            Picture(f"Sample {n + 1}", pixels, n, colour=frames.get(n), handle=str(n + 1))
            for n, pixels in enumerate(self._sample_pixels)
        ]
        return gallery(
            "ends", "Choose the ends", pictures, hint="click one, and shift-click another", width=2
        )

    def real(self) -> Panel:
        held_out, training = self._trainer.pictures.held_out[:SHOWN], self._trainer.pictures.training
        pictures = [
            Picture(f"Held-out picture {n + 1}", pixels / 255, n) for n, pixels in enumerate(held_out)
        ]
        more = enumerate(training[: SHOWN - len(pictures)], len(pictures))
        pictures += [Picture("A training picture", pixels / 255, n) for n, pixels in more]
        answer = (
            f"{self.measures[-1, 1]:.0%} of real pictures have a generated one close by. "
            f"With real pictures in place of G's, {self._trainer.judge.real_coverage:.0%} do."
        )
        subtitle = "that G was not trained on" if len(held_out) == SHOWN else ""
        return gallery("real", "Real", pictures, subtitle, answer=answer)

    def nearest(self) -> Panel:
        trainer = self._trainer
        which, _ = nearest(trainer.samples(self._state.average, self._latent), trainer.judge.seen)
        pictures = [
            Picture(f"Training picture {index + 1}, nearest to sample {n + 1}", pixels / 255, n)
            for n, (index, pixels) in enumerate(zip(which, trainer.pictures.training[which], strict=True))
        ]
        ours, new = self.measures[-1, 2], trainer.judge.held_out_distance
        verdict = "copying" if ours < _COPYING * new else "not copying"
        answer = (
            f"G is {verdict}. A typical sample is {short(ours, 2)} "
            f"from its nearest training picture, and a new real picture is {short(new, 2)} from its own."
        )
        return gallery("nearest", "Nearest in training", pictures, "to each sample", answer=answer)

    def walk(self) -> Panel:
        shares = np.linspace(0, 1, _WALK)
        frames: dict[int, Colour] = {0: "blue", _WALK - 1: "green"}
        walked = zip(shares, as_pictures(self._generate(self._path(shares))), strict=True)
        pictures = [
            Picture(f"{share:.0%} of the way", pixels, n, colour=frames.get(n), handle=f"blend {share}")
            for n, (share, pixels) in enumerate(walked)
        ]
        answer = (
            "G is continuous, so as z moves from one sample's to another's, the picture changes smoothly."
        )
        hint = "click a picture to make it yours"
        return gallery("walk", "Latent walk", pictures, hint=hint, columns=_WALK, answer=answer)

    def own(self) -> Panel:
        s = self._settings
        latent = self._path(np.array([s.blend]))
        latent[: len(SLIDERS), 0] += [getattr(s, key) for key in SLIDERS[: s.latent_size]]
        (pixels,) = as_pictures(self._generate(latent))
        return gallery("own", "Your z", [Picture("Your own sample", pixels, 0)])

    @cached_property
    def _sample_pixels(self) -> Array:
        return as_pictures(self._generate(self._latent))

    def _path(self, shares: Array) -> Array:
        """Go along a quarter circle, on which z stays standard normal. A straight line would shrink it."""
        start, end = (self._latent[:, n - 1] for n in (self._settings.walk_from, self._settings.walk_to))
        if (start == end).all():
            return np.outer(start, np.ones_like(shares))
        return np.outer(start, np.cos(shares * np.pi / 2)) + np.outer(end, np.sin(shares * np.pi / 2))
