"""The GAN's stage: its words, its pictures and its motion, each against the networks themselves."""

import itertools
import pickle
import re

import numpy as np
import pytest
from scipy.special import expit
from support import begin

from estlab.engine.core.charts import Arrows, Points
from estlab.engine.core.flows import box_places, flattened
from estlab.engine.core.motion import moves, panel_at, view_at
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.places import panel_places
from estlab.engine.core.run import Run
from estlab.engine.files.figures import figure_bytes
from estlab.engine.files.resources import presets
from estlab.engine.files.tables import read_table
from estlab.engine.lab_common.points.mixtures import CENTRES
from estlab.engine.labs.gan.settings import GanSettings

DATA = GanSettings.setting("data").control.options
LOSSES = GanSettings.setting("loss").control.options


def preset(name, *assignments):
    return Run.begin(presets()[name].experiment(assignments).build())


@pytest.fixture(scope="module")
def easy():
    return preset("gan-easy").seek(60)


def shown(run, phase=0, tab=""):
    state = PanelState(tab=tab)
    return state.arrange(run.showing(phase).view(state.wanted(run.lab.tabs)))


def panels(run, phase=0, tab=""):
    return {panel.key: panel for panel in shown(run, phase, tab).panels()}


def mark(panel, name):
    return next(each for each in panel.marks if each.name == name)


def xy(points):
    return np.array([points.x, points.y])


def numbers(text):
    return [float(n) for n in re.findall(r"-?\d+(?:\.\d+)?", text.replace("−", "-"))]


def sentence(run, phase):
    return panels(run, phase)["story"].marks[0].name


def test_the_sentences_count_what_the_plot_shows(easy):
    stage, d = panels(easy, 2)["stage"], easy.lab.trainer.discriminator
    real, fake = (expit(d(easy.state.d.weights, xy(mark(stage, name)))[0]) for name in ("Real", "Generated"))
    assert numbers(sentence(easy, 2)) == [(real > 0.5).sum(), 64, (fake > 0.5).sum(), 64]
    assert (np.diff(mark(stage, "Generated").sizes[fake.argsort()]) >= 0).all()
    loss = -np.log(real).mean() - np.log(1 - fake).mean()
    assert numbers(sentence(easy, 3)) == pytest.approx([loss, np.log(4)], abs=1e-3)
    assert numbers(sentence(easy, 4)) == pytest.approx([1 - real.mean(), fake.mean()], abs=6e-3)
    weights = easy.seek(61).state.d.weights
    real, fake = (expit(d(weights, xy(mark(stage, name)))[0]) for name in ("Real", "Generated"))
    after = -np.log(real).mean() - np.log(1 - fake).mean()
    assert numbers(sentence(easy, 5)) == pytest.approx([loss, after], abs=1e-3)


def test_the_verdict_counts_the_missing_modes(easy):
    samples = easy.lab.trainer.generate(easy.state.average, easy.lab.trainer.data.held_noise[:, :1000])
    near = np.linalg.norm(samples[:, :, None] - CENTRES["ring8"][:, None], axis=0) < 3 * 0.15
    missing = (near.sum(axis=0) < 1000 / 8 / 5).sum()
    assert missing > 1
    words = f"{missing} of 8 modes are missing. {near.any(axis=1).mean():.0%} of G's points lie on a mode."
    assert sentence(easy, 0).startswith(words)
    assert PanelState(tab="convergence").answer(shown(easy, tab="convergence")).startswith(words)


def test_points_fly_from_z_and_slide_by_the_update(easy):
    z, g = easy.lab.draw(60)[0].g_latent, easy.lab.trainer.generator
    before, after = g(easy.state.g.weights, z), g(easy.seek(61).state.g.weights, z)
    draw, update = panels(easy, 6)["stage"], panels(easy, 10)["stage"]
    for fraction, place in ((0, z), (1, before)):
        assert xy(mark(panel_at(draw, fraction), "Generated")) == pytest.approx(place, abs=1e-5)
    half_way = xy(mark(panel_at(draw, 0.5), "Generated"))
    assert half_way[:, [0, -1]] == pytest.approx(np.c_[before[:, 0], z[:, -1]], abs=1e-5)
    (factor,) = numbers(update.title) or [1]
    assert xy(mark(panel_at(update, 0), "Generated")) == pytest.approx(before, abs=1e-5)
    assert xy(mark(update, "Generated")) == pytest.approx(before + factor * (after - before), abs=1e-3)
    arrows = mark(panel_at(panels(easy, 9)["stage"], 0), "G's gradient")
    assert not arrows.dx.any()


def test_latent_points_have_the_colour_of_the_mode_that_they_land_on(easy):
    flow = panels(easy)["pipeline"].marks[0]
    colours = {}
    for points in flow.boxes[0].panel.marks:
        landed = easy.lab.trainer.generate(easy.state.g.weights, xy(points))
        for mode in np.linalg.norm(landed[:, :, None] - CENTRES["ring8"][:, None], axis=0).argmin(axis=1):
            assert colours.setdefault(mode, points.style.colour) == points.style.colour
    assert len(set(colours.values())) >= 4


def test_a_flight_goes_from_box_to_box(easy):
    for fraction, key, least in ((0, "z", 50), (0.5, "g", 5), (1, "fake", 50)):
        flow = panel_at(panels(easy, 6)["pipeline"], fraction).marks[0]
        flying = np.hstack([xy(m) for m in flattened(flow, 600, 300, 15).marks[-len(flow.flights) :]])
        low, high = np.transpose(box_places(flow, 600, 300, 15)[key])[..., None]
        assert ((low <= flying) & (flying <= high)).all(axis=0).sum() > least


@pytest.mark.parametrize("room", [(600, 300), (360, 420), (220, 500)])
def test_no_upright_arrow_runs_through_a_label(easy, room):
    line = 15
    flow = panels(easy)["pipeline"].marks[0]
    arrows = [mark for mark in flattened(flow, *room, line).marks if isinstance(mark, Arrows)]
    upright = [arrow for arrow in arrows if arrow.dx[0] == 0]
    assert upright
    for arrow, ((left, right), (_, top)) in itertools.product(
        upright, box_places(flow, *room, line).values()
    ):
        low, high = sorted([arrow.y[0], arrow.y[0] + arrow.dy[0]])
        assert high - low > line / 2
        assert not (left <= arrow.x[0] <= right and low < top + line and high > top)


def test_a_tile_is_its_units_response(easy):
    *weights, bias = easy.lab.trainer.discriminator.matrices(easy.state.d.weights)[0][6]
    tiles = panels(easy, tab="inside")["d_units"].marks[0].boxes[0].panel.marks[0].values
    x, y = (np.linspace(*span, 20) for span in easy.lab.trainer.region.spans)
    total = weights[0] * x[:, None] + weights[1] * y + bias
    response = np.maximum(total, 0.2 * total)
    assert tiles[20:40, 60:80] == pytest.approx(response / np.abs(response).max(), abs=1e-5)


def test_each_phase_can_be_worked_out_from_the_screen_before_it():
    run = preset("gan-by-hand").seek(3)

    def screen(phase):
        found = panels(run, phase)
        rows = (row for key in ("batch", "weights") for row in found[key].marks[0].texts()[1:])
        return {row[0]: np.array(numbers(" ".join(row[1:]))) for row in rows} | {
            "μ": numbers(found["weights"].title)
        }

    def follows(phase, row, work_out):
        assert not screen(phase - 1)[row].size
        assert screen(phase)[row] == pytest.approx(work_out(screen(phase - 1)), abs=5e-3)

    for first, real in ((1, np.array([1, 1, 0, 0])), (6, np.ones(2))):
        drawn = screen(first)
        (a, b, w, _), z, u = drawn["Weight"], drawn["Noise z"], drawn["Point u"]
        assert u[-2:] == pytest.approx(a * z + b, abs=3e-3)
        through, own = ([u, u**0], slice(2, 4)) if first == 1 else (w * np.array([z, z**0]), slice(2))
        follows(first + 1, "D(u)", lambda s: expit(s["Weight"][2] * s["Point u"] + s["Weight"][3]))
        follows(first + 2, "Loss ℓ", lambda s, real=real: -np.log(np.where(real, s["D(u)"], 1 - s["D(u)"])))
        follows(first + 3, "Gradient", lambda s, real=real, by=through: by @ (s["D(u)"] - real) / 2)
        last = screen(first + 3)
        last["Weight"][own] -= last["μ"] * last["Gradient"]
        assert screen(first + 4)["Updated"] == pytest.approx(last["Weight"], abs=2e-3)


@pytest.mark.parametrize(("data", "loss"), list(zip(DATA, itertools.cycle(LOSSES))))
def test_every_phase_moves_and_says_something_new(data, loss, tmp_path):
    np.save(tmp_path / "points.npy", np.random.default_rng(0).normal(size=(30, 2)))
    given = {"data": data, "points_file": read_table(tmp_path / "points.npy")}
    run = begin("gan", **given, loss=loss, batch=3, latent_size=1 + len(data) % 3).seek(2)
    views = [shown(run, phase) for phase in range(11)]
    stages, stories = ([view.rows[0][n] for view in views] for n in (0, 1))
    assert [s.marks[0].phase for s in stories[1:6]] == ["Draw", "Score", "Loss", "Gradient", "Update"]
    assert len({story.marks[0].name for story in stories}) == 11
    assert not any("nan" in text for s in stories for text in (s.marks[0].name, *s.marks[0].equations))
    assert not moves(stages[0])
    for stage in stages[1:]:
        assert pickle.dumps(panel_at(stage, 0.2).marks) != pickle.dumps(panel_at(stage, 0.8).marks)
        assert len({m.style.hollow for m in stage.marks if isinstance(m, Points) and "real" in m.tags}) <= 1
    assert len({pickle.dumps(shown(run, phase, "details").rows[1]) for phase in range(11)}) == 11


@pytest.mark.parametrize("name", ["gan-easy", "gan-by-hand"])
def test_the_stage_exports_in_mid_motion_with_its_words(name):
    view = view_at(shown(preset(name).seek(2), 6), 0.4)
    svg = figure_bytes(view.excerpt({panel.key for panel in view.panels()}), "svg").decode()
    assert "Now G learns" in svg
    assert "Noise z" in svg


@pytest.mark.parametrize(("width", "line"), [(600, 15), (940, 15), (930, 21), (1270, 21), (400, 21)])
def test_the_stages_panels_fill_their_room_and_never_overlap(easy, width, line):
    covered = np.zeros((width, 580), int)
    for place in panel_places(shown(easy), width, 580, line).values():
        left, top, right, bottom = np.round([*place[:2], *np.add(place[:2], place[2:])]).astype(int)
        covered[left:right, top:bottom] += 1
    assert (covered == 1).all()


@pytest.mark.parametrize("size", [(1.5, 1.5), (30, 1.5), (1.5, 30), (4, 3)])
@pytest.mark.parametrize("line", [0.08, 0.3, 0.64])
def test_every_panel_has_a_place_in_a_figure_of_any_size_and_font(size, line):
    view = begin("gan").view()
    for tab in view.tabs:
        for place in panel_places(PanelState(tab=tab.key).arrange(view), *size, line).values():
            assert 0 <= place.left < place.left + place.width < size[0] + 1e-9
            assert 0 <= place.top < place.top + place.height < size[1] + 1e-9
