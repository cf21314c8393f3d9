"""The lab on one photograph, at its own size."""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, Panel, Picture, Tab, View, gallery, short
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.core.lab import Lab, Table
from estlab.engine.labs.restore.given_pictures import BUILT_IN_PHOTOS, Box, box_about
from estlab.engine.labs.restore.latent_search import psnr
from estlab.engine.labs.restore.looks import METHODS, crop_panel, estimate_picture, glowing, sizes_of
from estlab.engine.labs.restore.photo_problem import (
    PHOTO_METHODS,
    PHOTO_ROUNDS,
    PhotoProblem,
    noise_in,
    photo_problem,
)
from estlab.engine.labs.restore.results import PSNR_COLUMNS
from estlab.engine.labs.restore.settings import RestoreSettings

_ABOUT = {
    "lmmse": "The same method, when the prior of a patch is one Gaussian.",
    "mixture": "Each 8 x 8 patch is restored under a mixture of Gaussians, and the patches are averaged.",
}
_LEGEND = tuple(replace(METHODS[method], help=about) for method, about in _ABOUT.items())
_TABS = Tab("pictures", "Pictures", (("divided", "pictures"),)), Tab("errors", "Errors", (("errors",),))


class PhotoState(NamedTuple):
    pictures: Mapping[str, Array]  # by method, in half precision to keep saved work small


def zoom_box(s: RestoreSettings) -> Box:
    """Give the part of the photograph that is in sight."""
    height, width = s.framing.size
    size = max(2, round(height / s.zoom)), max(2, round(width / s.zoom))
    return box_about((s.zoom_y, s.zoom_x), size, (height, width))


class PhotoLab(Lab[PhotoState, int]):
    settings: RestoreSettings
    question, model = "Can small patches restore a photograph?", "y = F(x) + w"
    first = 1
    saved_checkpoints = 2
    replay = "statistical"
    score = "psnr"
    step_cost = 500.0

    def __init__(self, settings: RestoreSettings) -> None:
        self.settings, self.steps = settings, PHOTO_ROUNDS[settings.task]
        self.unit = "rounds" if self.steps > 1 else "round"
        self.tabs = _TABS if settings.has_truth else _TABS[:1]

    @cached_property
    def _problem(self) -> PhotoProblem:
        return photo_problem(self.settings.plain())

    def start(self) -> PhotoState:
        return PhotoState({})

    def draw(self, index: int) -> int:
        return index

    def step(self, state: PhotoState, draw: int) -> PhotoState:
        before = {m: state.pictures.get(m, self._problem.naive).astype(np.float32) for m in PHOTO_METHODS}
        return PhotoState(
            {m: self._problem.improved(m, x, draw).astype(np.float16) for m, x in before.items()}
        )

    def _pictures(self, state: PhotoState) -> dict[str, Array]:
        problem = self._problem
        found = {
            "truth": problem.truth,
            "observed": problem.observed,
            "naive": problem.naive,
            **state.pictures,
        }
        return {name: x.astype(np.float32).clip(0, 1) for name, x in found.items() if x is not None}

    def _psnrs(self, pictures: Mapping[str, Array]) -> dict[str, float]:
        names = [name for name in pictures if name != "truth"] if "truth" in pictures else []
        return {name: float(psnr(pictures[name].ravel(), pictures["truth"].ravel())) for name in names}

    def summary(self, state: PhotoState) -> Table:
        names = ("naive", *PHOTO_METHODS) if state.pictures else ()
        scores = self._psnrs(self._pictures(state)) if names else {}
        return Table(PSNR_COLUMNS[2:], [(name, scores.get(name), None, 1) for name in names])

    def tables(self, state: PhotoState) -> Mapping[str, Table]:
        key = self.settings.severity
        rows = [(key, getattr(self.settings, key), *row) for row in self.summary(state).rows]
        return {"psnr": Table(PSNR_COLUMNS, rows)}

    def archives(self, state: PhotoState) -> Mapping[str, Arrays]:
        return {"example": self._pictures(state)} if state.pictures else {}

    def view(self, state: PhotoState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        s, whole = self.settings, self._pictures(state)
        scores, box = self._psnrs(whole), zoom_box(s).slices
        shown = {name: pixels[box] for name, pixels in whole.items()}
        panels = [_divided(s, shown, self._answer(scores)), _side_by_side(s, shown, scores)]
        if s.has_truth and "errors" in wanted:
            panels.append(_errors(whole, box, scores))
        crop = s.picture if s.applies("crop_x") else None
        insets = (crop_panel(crop, s.framing.box),) if isinstance(crop, DataFile) else ()
        rows = tuple((panel,) for panel in panels)
        return View(
            rows, _LEGEND, insets, note=self._note, credit=BUILT_IN_PHOTOS.get(s.framing.built_in_name, "")
        )

    def _answer(self, scores: Mapping[str, float]) -> str:
        if not scores:
            return "There is no clean picture to score by. Move the divider, and judge for yourself."
        start = "A smooth fill" if self.settings.task == "inpaint" else "Doing nothing"
        naive, lmmse, mixture = (f"{scores[name]:.1f} dB" for name in ("naive", *PHOTO_METHODS))
        return f"{start} gives {naive}, one Gaussian {lmmse}, and the mixture {mixture}."

    @cached_property
    def _note(self) -> str:
        s, notes = self.settings, []
        if s.framing.is_oversize:
            height, width = s.framing.kept
            notes.append(
                f"Your picture is {'cropped' if s.framing.middle else 'shrunk'} to {width} x {height}."
            )
        if not s.has_truth and s.task in ("denoise", "deblur"):
            notes.append(f"Its noise measures about σ = {short(noise_in(self._problem.observed), 2)}.")
        return " ".join(notes)


def _divided(s: RestoreSettings, shown: Mapping[str, Array], answer: str) -> Panel:
    width = shown["mixture"].shape[1]
    edge = round(s.divider * width)
    pixels = np.hstack([shown["observed"][:, :edge], shown["mixture"][:, edge:]])
    picture = Picture(
        "Observed, then Mixture", pixels, 0, ("mixture",), handle="divider", divider=edge / width
    )
    return gallery(
        "divided", "Observed | Mixture", [picture], hint="drag the divider", handle="zoom", answer=answer
    )


def _side_by_side(s: RestoreSettings, shown: Mapping[str, Array], scores: Mapping[str, float]) -> Panel:
    pictures = [Picture("Truth", shown["truth"], 0, label="Truth")] if scores else []
    caption = f"{scores['observed']:.1f} dB" if scores else ""
    pictures.append(Picture("Observed", shown["observed"], len(pictures), label="Observed", caption=caption))
    pictures += [
        estimate_picture(m, shown[m], n, scores.get(m)) for n, m in enumerate(PHOTO_METHODS, len(pictures))
    ]
    painted = "Observed" if s.task == "inpaint" else ""
    pictures = [replace(picture, handle="mask" if picture.name == painted else "pan") for picture in pictures]
    return gallery(
        "pictures", "Approximate estimates", pictures, hint="scroll to zoom, drag to move", handle="zoom"
    )


def _errors(whole: Mapping[str, Array], box: tuple[slice, slice], scores: Mapping[str, float]) -> Panel:
    sizes = {method: sizes_of(whole[method] - whole["truth"]) for method in PHOTO_METHODS}
    top = max(float(np.quantile(sizes["lmmse"], 0.995)), 0.005)
    pictures = [
        replace(
            estimate_picture(method, glowing(sizes[method][box], top), slot, scores[method]), handle="pan"
        )
        for slot, method in enumerate(PHOTO_METHODS)
    ]
    share = 10 ** ((scores["lmmse"] - scores["mixture"]) / 10)
    answer = f"The mixture leaves {share:.0%} of the squared error that one Gaussian does."
    about = f"black is none, and white is {short(top, 2)}"
    return gallery("errors", "The error of each pixel", pictures, about, handle="zoom", answer=answer)
