"""How a diffusion model turns noise into a picture: what its denoiser is given, and what it guesses."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Panel, Picture, gallery, short
from estlab.engine.numerics.picture_diffusion import PictureDiffusion
from estlab.engine.numerics.picture_space import as_pictures

FOLLOWED = 2  # The strips follow this many samples.
_SHOWN_STEPS = 9


class Strips:
    """Some steps of the sampler from left to right, with a row for each sample."""

    def __init__(self, model: PictureDiffusion, latent: Array) -> None:
        """`latent` is the z of the samples to follow, as columns."""
        self._model = model
        trail = list(model.trail(latent))
        self._length = len(trail)
        places = np.linspace(0, len(trail) - 1, _SHOWN_STEPS).round().astype(int)
        self._steps = {place + 1: trail[place] for place in places.tolist()}

    def noisy(self) -> Panel:
        """Return x before each step."""
        rows = [self._model.noisy_rows(step.x, step.sigma) for step in self._steps.values()]
        captions = [f"σ = {short(step.sigma, 2)}" for step in self._steps.values()]
        answer = (
            f"A sample starts as noise. In each of {self._length} steps, a denoiser guesses the clean "
            "picture, and the sample moves towards that guess."
        )
        pictures = self._pictures("Sample", rows, captions)
        subtitle = "as the noise level σ falls"
        return gallery("noisy", "Two samples x", pictures, subtitle, columns=_SHOWN_STEPS, answer=answer)

    def guesses(self) -> Panel:
        """Return D(x, σ) at each step."""
        rows = [self._model.rows(step.denoised) for step in self._steps.values()]
        captions = [f"step {number}" for number in self._steps]
        pictures = self._pictures("Guess for sample", rows, captions)
        subtitle = "of the clean picture; the last is the result"
        return gallery("guesses", "The denoiser's guesses D(x, σ)", pictures, subtitle, columns=_SHOWN_STEPS)

    def _pictures(self, name: str, rows_by_step: list[Array], captions: list[str]) -> list[Picture]:
        """Return a column of pictures for each step, with its caption under the last one."""
        pictures = []
        for column, (rows, caption) in enumerate(zip(rows_by_step, captions, strict=True)):
            for sample, pixels in enumerate(as_pictures(rows)):
                below = caption if sample == FOLLOWED - 1 else ""
                slot = sample * _SHOWN_STEPS + column
                pictures.append(Picture(f"{name} {sample + 1}, {caption}", pixels, slot, caption=below))
        return pictures
