"""What the restore lab shows before its first result."""

import numpy as np
import pytest
from support import begin

from estlab.engine.labs.restore.learners import Learners


def pictures_in(view, key="pictures"):
    (panel,) = (panel for panel in view.panels() if panel.key == key)
    return {picture.name: picture for picture in panel.marks}


def awaited_in(view):
    return [name for name, picture in pictures_in(view).items() if picture.caption == "to come"]


def test_each_restoration_fills_its_place_after_it_is_announced():
    run = begin("restore", priors=["vae", "diffusion", "mixture"], dataset="clothes")
    previews = list(run.previews())
    assert [awaited_in(view) for view in previews] == [
        ["LMMSE", "VAE", "Diffusion", "Mixture"],
        ["VAE", "Diffusion", "Mixture"],
        ["VAE", "Mixture"],
        ["VAE"],
    ]
    for view, work in zip(previews, ["LMMSE", "Diffusion", "Mixture", "search"], strict=True):
        assert work in view.answers()["pictures"]

    first = run.seek(1)
    assert not list(first.previews())
    result = pictures_in(first.view({"pictures"}))
    for name, picture in pictures_in(previews[-1]).items():
        assert picture.slot == result[name].slot
        assert np.array_equal(picture.pixels, result[name].pixels) == (name != "VAE")


@pytest.mark.parametrize("task", ["projections", "dequantize", "separate"])
def test_every_gallery_has_a_first_preview_that_waits_for_no_method(task, monkeypatch):
    monkeypatch.setattr(Learners, "__init__", lambda *_: pytest.fail("A method was set up."))
    run = begin("restore", task=task, priors=["gan", "diffusion", "mixture"], seed=77)
    for tab in run.lab.tabs:
        view = next(run.previews(tab.keys()), None)
        if tab.key == "winners":
            assert view is None
        else:
            assert {"Truth", "Observed"} < pictures_in(view, tab.rows[0][0]).keys()


def test_a_photograph_is_shown_before_it_is_restored():
    run = begin("restore", dataset="photos", task="denoise")
    (preview,) = run.previews()
    assert awaited_in(preview) == ["LMMSE", "Mixture"]
    assert pictures_in(preview)["Observed"].pixels.std() > 0.1
