"""The bundled lectures: their timing, and what their captions say that a claim cannot reach."""

import re

import numpy as np
import pytest

from estlab.engine.lessons.formulas import evaluate
from estlab.engine.lessons.library import LECTURES, bundled_lesson


def scene_of(name, title):
    (scene,) = (step.scene for step in bundled_lesson(name).steps if step.title == title)
    return scene


@pytest.fixture
def run_of(shared_runs):
    return lambda scene: shared_runs.at(scene.experiment_for(None), scene.position, scene.phase)


@pytest.mark.parametrize("name", LECTURES)
def test_the_slides_minutes_add_up_to_the_stated_length(name):
    title_page, *slides = bundled_lesson(name).steps
    minutes = sum(int(re.match(r"(\d+) minutes?\.", slide.notes.strip())[1]) for slide in slides)
    assert f"about {minutes} minutes" in title_page.notes
    assert minutes <= 90
    assert len(slides) >= 30


def test_the_frozen_generators_discriminator_strays_only_where_the_caption_says(run_of):
    scene = scene_of("lecture-3", "D learns a ratio of densities")
    panels = {panel.key: panel for panel in run_of(scene).view().in_rows()}
    lines = {mark.tags: mark for mark in panels["discriminator"].marks}
    learned, best = lines["d",], lines["optimal",]
    gap = np.abs(learned.y - best.y)
    assert np.nanmax(gap[learned.x < 2.8]) < 0.06
    assert np.nanmax(gap[learned.x > 3]) > 0.2


def test_the_faint_run_of_the_vanishing_gradient_hardly_moves(run_of):
    faint = run_of(scene_of("lecture-3", "The gradient vanishes").pinned)
    assert evaluate("value('distance') / table('metrics', 'distance', 0)", faint) > 0.9


def test_an_omitted_curve_leaves_its_own_plots_legend(run_of):
    scene = scene_of("lecture", "Three costs, three guesses")
    (posterior,) = scene.panels.arrange(run_of(scene).view()).in_rows()
    assert [entry.key for entry in posterior.legend] == ["posterior"]
