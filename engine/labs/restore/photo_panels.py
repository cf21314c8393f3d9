"""The views of a run on one photograph. Its pictures are given by name, as (height, width, channels)."""

from collections.abc import Container, Mapping
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Panel, Picture, Tab, View, gallery, short
from estlab.engine.labs.restore import formulas
from estlab.engine.labs.restore.given_pictures import BUILT_IN_PHOTOS, PictureRegion, box_about
from estlab.engine.labs.restore.methods import METHODS
from estlab.engine.labs.restore.photo_problem import PHOTO_METHODS, noise_in
from estlab.engine.labs.restore.picture_marks import (
    LEAST_TOP,
    awaited_picture,
    blank_like,
    crop_panel,
    estimate_picture,
    glowing,
    grey_levels,
    in_db,
    sizes_of,
)
from estlab.engine.labs.restore.scores import psnr
from estlab.engine.labs.restore.settings import RestoreSettings

_LEGEND = (
    replace(
        METHODS["lmmse"],
        help="Each 8 x 8 patch is restored under one Gaussian, and the patches are averaged.",
        formula=formulas.PHOTO_LMMSE,
    ),
    replace(
        METHODS["mixture"],
        help="Each 8 x 8 patch is restored under a mixture of Gaussians, and the patches are averaged.",
        formula=formulas.PHOTO_MIXTURE,
    ),
)
_TOP_QUANTILE = 0.995  # This quantile of LMMSE's errors is white, so that outliers cannot darken the maps.
_FEWEST_PIXELS_A_SIDE = 2


def tabs_of(s: RestoreSettings) -> tuple[Tab, ...]:
    tabs = [Tab("pictures", "Pictures", (("divided", "pictures"),))]
    if s.has_truth:
        tabs.append(Tab("errors", "Errors", (("errors",),)))
    return tuple(tabs)


def zoom_box(s: RestoreSettings) -> PictureRegion:
    """Give the part of the photograph that is in sight."""
    height, width = s.framing.size
    rows = max(_FEWEST_PIXELS_A_SIDE, round(height / s.zoom))
    columns = max(_FEWEST_PIXELS_A_SIDE, round(width / s.zoom))
    return box_about((s.zoom_y, s.zoom_x), (rows, columns), (height, width))


def photo_psnrs(pictures: Mapping[str, Array]) -> dict[str, float]:
    """Give the PSNR of each whole picture by name. There are none if there is no truth."""
    if "truth" not in pictures:
        return {}
    truth = pictures["truth"].ravel()
    return {name: float(psnr(pixels.ravel(), truth)) for name, pixels in pictures.items() if name != "truth"}


def note_of(s: RestoreSettings, observed: Array) -> str:
    """Say what was done to the user's photograph, and how noisy it seems if it is degraded already."""
    notes = []
    if s.framing.is_oversize:
        height, width = s.framing.kept
        verb = "cropped" if s.framing.middle else "shrunk"
        notes.append(f"Your picture is {verb} to {width} x {height}.")
    if not s.has_truth and s.task in ("denoise", "deblur"):
        notes.append(f"Its finest detail suggests noise of σ = {short(noise_in(observed), 2)}.")
    return " ".join(notes)


def view_of(s: RestoreSettings, pictures: Mapping[str, Array], note: str, wanted: Container[str]) -> View:
    scores = photo_psnrs(pictures)
    box = zoom_box(s)
    in_sight = {name: box.cut(pixels) for name, pixels in pictures.items()}
    panels = [_divided(s, in_sight, _answer(s, scores)), _side_by_side(s, in_sight, scores)]
    if s.has_truth and "errors" in wanted:
        panels.append(_errors(pictures, box, scores))
    return _view(s, panels, note)


def preview_of(s: RestoreSettings, pictures: Mapping[str, Array], note: str) -> View:
    """Give the view of the truth and the observed photograph, while there is no estimate yet."""
    box = zoom_box(s)
    in_sight = {name: box.cut(pixels) for name, pixels in pictures.items()}
    with_blank = {**in_sight, "mixture": blank_like(in_sight["observed"])}
    divided = _divided(s, with_blank, "Restoring the photograph, patch by patch…")
    return _view(s, [divided, _side_by_side(s, in_sight, photo_psnrs(pictures))], note)


def _view(s: RestoreSettings, panels: list[Panel], note: str) -> View:
    """Give these panels with the legend, the inset, the note and the credit."""
    insets: tuple[Panel, ...] = ()
    if s.given_picture and s.applies("crop_x"):
        insets = (crop_panel(s.given_picture, s.framing.box),)
    rows = tuple((panel,) for panel in panels)
    return View(rows, _LEGEND, insets, note=note, credit=BUILT_IN_PHOTOS.get(s.framing.built_in_name, ""))


def _answer(s: RestoreSettings, scores: Mapping[str, float]) -> str:
    if not s.has_truth:
        return "There is no clean picture to score by. Move the divider, and judge for yourself."
    start = "A smooth fill" if s.task == "inpaint" else "Doing nothing"
    naive, lmmse, mixture = (in_db(scores[method]) for method in ("naive", "lmmse", "mixture"))
    return f"{start} gives {naive}, one Gaussian (LMMSE) {lmmse}, and the mixture {mixture}."


def _divided(s: RestoreSettings, in_sight: Mapping[str, Array], answer: str) -> Panel:
    """Give one picture: the observed one left of the divider, and the mixture's estimate right of it."""
    _, width, _ = in_sight["mixture"].shape
    edge = round(s.divider * width)
    pixels = np.hstack([in_sight["observed"][:, :edge], in_sight["mixture"][:, edge:]])
    picture = Picture(
        "Observed, then Mixture", pixels, 0, ("mixture",), handle="divider", divider=edge / width
    )
    return gallery(
        "divided", "Observed | Mixture", [picture], hint="drag the divider", handle="zoom", answer=answer
    )


def _side_by_side(s: RestoreSettings, in_sight: Mapping[str, Array], scores: Mapping[str, float]) -> Panel:
    """Give the truth, if there is one, the observed photograph and each estimate."""
    pictures = []
    if s.has_truth:
        pictures.append(Picture("Truth", in_sight["truth"], 0, label="Truth", handle="pan"))
    observed = Picture(
        "Observed",
        in_sight["observed"],
        slot=len(pictures),
        label="Observed",
        caption=in_db(scores["observed"]) if s.has_truth else "",
        handle="mask" if s.task == "inpaint" else "pan",
    )
    pictures.append(observed)
    for method in PHOTO_METHODS:
        if method in in_sight:
            estimate = estimate_picture(method, in_sight[method], len(pictures), scores.get(method))
        else:
            estimate = awaited_picture(method, in_sight["observed"], len(pictures))
        pictures.append(replace(estimate, handle="pan"))
    return gallery(
        "pictures", "Approximate estimates", pictures, hint="scroll to zoom, drag to move", handle="zoom"
    )


def _errors(pictures: Mapping[str, Array], box: PictureRegion, scores: Mapping[str, float]) -> Panel:
    """Give a map of each method's error. Both have one scale, which does not change with the zoom."""
    sizes = {method: sizes_of(pictures[method] - pictures["truth"]) for method in PHOTO_METHODS}
    top = max(float(np.quantile(sizes["lmmse"], _TOP_QUANTILE)), LEAST_TOP)
    maps = []
    for slot, method in enumerate(PHOTO_METHODS):
        picture = estimate_picture(method, glowing(box.cut(sizes[method]), top), slot, scores[method])
        maps.append(replace(picture, handle="pan"))
    ratio = 10 ** ((scores["lmmse"] - scores["mixture"]) / 10)
    answer = f"The mixture's squared error is {short(ratio, 2)} times that of one Gaussian (LMMSE)."
    subtitle = f"black is none, and white is {grey_levels(top)} grey levels or more"
    return gallery("errors", "The error of each pixel", maps, subtitle, handle="zoom", answer=answer)
