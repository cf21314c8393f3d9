import io

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence

from estlab.engine import cli
from estlab.engine.core.charts import PALETTE
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Position, Run
from estlab.engine.files.animation import animation_files, frames_of
from estlab.engine.files.figures import figure_bytes
from estlab.engine.files.gif import gif_bytes
from estlab.engine.files.look import Look
from estlab.engine.files.resources import preset_view, presets
from estlab.engine.files.storyboard import phase_shots, run_shots, sweep_shots, sweep_values
from estlab.engine.labs import LABS, Experiment


def experiment(lab, **values):
    return Experiment(LABS[lab], LABS[lab].settings.of(values))


def begin(lab, **values):
    return Run.begin(experiment(lab, **values).build())


@pytest.mark.parametrize(("iterations", "frames"), [(1, 60), (9, 10), (10, 10), (300, 12)])
def test_a_run_is_shown_from_its_start_to_its_end_and_no_moment_twice(iterations, frames):
    steps = [shot.run.index for shot in run_shots(begin("gan", iterations=iterations), frames)]
    assert steps == sorted(set(steps))
    assert (steps[0], steps[-1], len(steps)) == (0, iterations, min(frames, iterations + 1))


def test_phases_go_on_from_the_moment_on_screen():
    run = begin("gan", iterations=9).seek(3).showing(9)
    moments = list(dict.fromkeys(shot.run.position for shot in phase_shots(run, 3)))
    assert moments == [Position(3, 9), Position(3, 10), Position(4, 1)]


def test_a_phase_of_the_stage_moves_and_then_rests_for_its_sentence():
    run = Run.begin(presets()["gan-easy"].experiment().build()).seek(3).showing(10)
    frames = frames_of(phase_shots(run, 1), 1, PanelState())
    assert [frame.seconds for frame in frames] == [0.1] * 10 + [2]
    assert len(set(animation_files(frames[::5], "png", "a", Look()).values())) == 3


@pytest.mark.parametrize("font_size", [None, 18])
def test_a_title_of_two_lines_stays_inside_the_frames(font_size):
    run = Run.begin(presets()["gan-easy"].experiment().build()).showing(4)
    frames = frames_of(phase_shots(run, 1), 1, PanelState())
    (png,) = animation_files(frames[-1:], "png", "a", Look(font_size=font_size)).values()
    assert np.asarray(Image.open(io.BytesIO(png)))[0].min() == 255


def test_each_frame_of_a_sweep_is_the_run_with_that_value_on_axes_that_hold_them_all():
    base = experiment("linear", n_x=3, n_y=3, trials=20, snr_sweep=[0, 10], n_t_sweep=[])
    run = Run.begin(base.build())
    values = sweep_values(base.settings.setting("n_t"), 8, 800, 3)
    assert values == [8, 80, 800]
    frames = frames_of(sweep_shots(base, run.seek(run.lab.steps), "n_t", values), 3, PanelState())
    panels = [frame.view.rows[0][0] for frame in frames]
    assert len({panel.limits() for panel in panels}) == 1
    for panel, n_t in zip(panels, values, strict=True):
        alone = begin("linear", **{**dict(base.settings), "n_t": n_t})
        expected = alone.seek(alone.lab.steps).view({panel.key}).rows[0][0]
        curve, wanted = (next(m for m in p.marks if m.name == "Generative").y for p in (panel, expected))
        assert curve.tolist() == wanted.tolist()
        assert panel.limits()[1][0] < curve.min() < curve.max() < panel.limits()[1][1]


def test_a_gif_shows_what_the_numbered_frames_show_on_white():
    frames = frames_of(run_shots(begin("gan", iterations=40), 3), 3, PanelState())
    look = Look((6, 4))
    (gif,) = animation_files(frames, "gif", "a", look).values()
    pngs = animation_files(frames, "png", "a", look).values()
    for frame, png in zip(ImageSequence.Iterator(Image.open(io.BytesIO(gif))), pngs, strict=True):
        shown, exact = (np.asarray(p.convert("RGB"), int) for p in (frame, Image.open(io.BytesIO(png))))
        assert np.abs(shown - exact).mean() < 1
        assert shown[0, 0].min() == 255


def test_a_smooth_field_has_no_bands_in_a_gif_and_a_thin_curve_keeps_its_colour():
    pixels = np.empty((100, 400, 3), np.uint8)
    pixels[:] = np.linspace((180, 184, 192), (255, 236, 128), 400)
    pixels[:20] = np.random.default_rng(0).integers(0, 256, (20, 400, 3))  # As the edges of many marks are.
    pixels[50, :30] = ImageColor.getrgb(PALETTE["purple"][0])
    gif = Image.open(io.BytesIO(gif_bytes([Image.fromarray(pixels)], [1])))
    shown = np.asarray(gif.convert("RGB"), int)
    assert np.abs(np.diff(shown[80], axis=0)).max() <= 6
    assert shown[50, :30].tolist() == pixels[50, :30].tolist()


def test_a_frame_counts_the_steps_once_and_names_the_phases_only_during_one():
    run = Run.begin(presets()["gan-easy"].experiment(["iterations=4"]).build())
    with_story = frames_of(run_shots(run, 2), 2, PanelState())[-1]
    without_story = frames_of(run_shots(run, 2), 2, PanelState(), ["stage"])[-1]
    assert "4 of 4" not in with_story.heading
    assert without_story.heading.startswith("4 of 4 iterations")
    in_a_phase = frames_of(phase_shots(run, 1), 1, PanelState())[-1]
    assert b">Score<" not in figure_bytes(with_story.view, "svg")
    assert b">Score<" in figure_bytes(in_a_phase.view, "svg")


def test_an_animation_that_would_fill_the_memory_is_refused():
    with pytest.raises(InputError, match="may have 48 frames"):
        Look((30, 30)).for_animation(60)


def test_the_command_line_sizes_figures_and_clears_an_earlier_animation(tmp_path):
    run = ["run", "linear", "--set", "trials=10", "--set", "n_x=3", "--out", str(tmp_path)]
    assert cli.main([*run, "--animate", "gif", "--figure-size", "4x3"], None) == 0
    with Image.open(tmp_path / "animation.gif") as gif:
        assert (gif.size, gif.n_frames) == ((384, 288), 2)
    assert cli.main(run, None) == 0
    assert not (tmp_path / "animation.gif").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--animate", "gif", "--view", "nope"], "no view called nope"),
        (["--view", "curves"], "Add --animate"),
        (["--figure-size", "3x2"], "needs something to draw"),
        (["--figures", "pdf", "--figure-size", "3"], "written like"),
    ],
)
def test_bad_figure_options_are_refused_before_the_run(tmp_path, capsys, options, cause):
    assert cli.main(["run", "linear", "--out", str(tmp_path / "out"), *options], None) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_preset_is_animated_in_the_view_that_shows_its_effect():
    assert preset_view(presets()["gan-ring8"].experiment()) == presets()["gan-ring8"].view == "modes"
    assert preset_view(experiment("gan")) == ""


def moving_field(frames):
    """Give pictures of a grey field that drifts, under noise that hardly changes and a box that jumps."""
    rng = np.random.default_rng(0)
    noise = rng.integers(20, 236, (40, 200, 3))
    pictures = []
    for frame in range(frames):
        pixels = np.full((120, 200, 3), 255.0)
        pixels[:40] = noise + rng.integers(-1, 2, noise.shape)
        pixels[40:100] = 200 + 40 * np.sin(np.arange(200)[:, None] / 40 + frame / 30)
        pixels[105:115, 50 * (frame % 3) :][:, :20] = 0
        pictures.append(Image.fromarray(pixels.round().astype(np.uint8)))
    return pictures


def test_a_gif_stores_little_of_what_hardly_changes_and_leaves_no_trace_of_what_moves():
    pictures = moving_field(12)
    content = gif_bytes(pictures, [0.1] * 12)
    assert len(content) < 6 * len(gif_bytes(pictures[:1], [0.1]))
    gif = Image.open(io.BytesIO(content))
    for number, picture in enumerate(pictures):
        gif.seek(number)
        errors = np.abs(np.asarray(gif.convert("RGB"), int) - np.asarray(picture))
        assert errors[100:].max() == 0
        assert errors[41:99].max() <= 6
