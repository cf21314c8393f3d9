import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import begin, finish, panel_of, records

from estlab.engine.core.charts import Arrows, Heat, Touch
from estlab.engine.core.compare import branch_ghosts, with_ghosts
from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Position, Run, moved
from estlab.engine.files.experiments import experiment_text, parse_experiment
from estlab.engine.files.exports import panel_bytes
from estlab.engine.files.panel_tables import panel_table
from estlab.engine.files.resources import presets
from estlab.engine.lab_common.points.mixtures import CENTRES
from estlab.engine.labs import LABS, Experiment
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.settings import GanSettings
from estlab.engine.labs.gan.tabs import TABS
from estlab.engine.numerics.gan_losses import LOSSES

DATA = GanSettings.setting("data").control.options


def preset(name, *assignments):
    return Run.begin(presets()[name].experiment(assignments).build())


def play(settings, until=None):
    return Run.begin(LABS["gan"].build(settings)).seek(until or settings.iterations)


def mark(run, panel, name):
    return next(m for p in run.view().panels() if p.key == panel for m in p.marks if m.name == name)


def weights(run):
    return [part.tobytes() for part in (run.state.g.weights, run.state.d.weights, run.state.average)]


@pytest.mark.parametrize("values", [{}, {"d_steps": 3, "g_steps": 2, "loss": "wasserstein"}, {"g_steps": 0}])
def test_stepping_through_phases_gives_the_bits_of_playing(values):
    run = begin("gan", batch=8, **values).seek(5)
    last = Moment(run.lab.trainer, run.state, len(run.lab.phases(5)))
    played = run.seek(6).state
    assert last.g.tolist() == played.g.weights.tolist()
    assert last.d.tolist() == played.d.weights.tolist() != run.state.d.weights.tolist()


def test_only_the_update_phases_change_a_network():
    run = begin("gan", batch=8).seek(3)
    moments = [Moment(run.lab.trainer, run.state, phase) for phase in range(11)]
    for name, phase in (("d", 5), ("g", 10)):
        changes = [
            n for n in range(1, 11) if (getattr(moments[n], name) != getattr(moments[n - 1], name)).any()
        ]
        assert changes == [phase]


@pytest.mark.parametrize(
    ("start", "by", "stride", "end"),
    [
        ((0, 0), 1, "phase", (0, 1)),
        ((0, 15), 1, "phase", (1, 1)),
        ((1, 1), -1, "phase", (0, 15)),
        ((0, 1), -1, "phase", (0, 0)),
        ((2, 15), 1, "phase", (3, 0)),
        ((3, 0), -1, "phase", (2, 15)),
        ((0, 5), 1, "d", (0, 10)),
        ((0, 10), 1, "d", (1, 5)),
        ((1, 3), 1, "g", (1, 15)),
        ((1, 3), -1, "g", (0, 15)),
        ((2, 15), 1, "g", (2, 15)),
        ((1, 3), 1, "step", (2, 0)),
        ((1, 3), -1, "step", (1, 0)),
        ((1, 0), -1, "step", (0, 0)),
    ],
)
def test_strides(start, by, stride, end):
    assert moved(begin("gan", d_steps=2, iterations=3).lab, Position(*start), by, stride) == end


def test_a_branch_equals_a_run_with_that_edit_from_the_start():
    trunk = GanSettings.of({"batch": 16, "iterations": 200})
    edited = trunk.edited(70, {"loss": "hinge", "optimiser": "sgd", "d_steps": 2}).edited(
        120, {"g_rate": 0.1}
    )
    run = play(trunk)
    branch = run.branch(LABS["gan"].build(edited), edited.parting(trunk)).seek(200)
    saved = parse_experiment(experiment_text(Experiment(LABS["gan"], edited)), "saved").settings
    assert pickle.dumps(records(branch, "convergence")) == pickle.dumps(records(play(saved), "convergence"))
    assert weights(branch) == weights(play(saved)) != weights(run)
    assert weights(branch.seek(70)) == weights(run.seek(70))
    assert weights(branch.seek(71)) != weights(run.seek(71))


def test_a_branch_meets_the_same_noise():
    plain, other = begin("gan").lab, begin("gan", d_steps=3, loss="wasserstein", r1=0).lab
    assert pickle.dumps(plain.draw(9)[0]) == pickle.dumps(other.draw(9)[0])


def test_an_edit_that_changes_nothing_is_dropped():
    settings = GanSettings().edited(10, {"g_rate": 0.1})
    assert settings.edited(10, {"g_rate": GanSettings().g_rate}) == GanSettings()


def test_the_length_of_a_run_does_not_change_its_course():
    assert weights(finish("gan", iterations=40)) == weights(begin("gan", iterations=9000).seek(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[edits]]\ng_rate = 1", "needs a line such as iteration"),
        ("[[edits]]\niteration = 5\ndata = 'line'", "iteration 5, data cannot change during a run"),
        ("[[edits]]\niteration = 5\ng_rate = -1", "iteration 5, g_rate must be"),
        ("[[edits]]\niteration = 5\ngrate = 1", "Did you mean g_rate"),
        ("edits = 3", "edits must be"),
        ("data = 'drawn'\npoints = []", "the drawing needs at least one point"),
        ("points = [[1, 2, 3]]", "points must be"),
        ("points = [[1, nan]]", "points must be"),
        ("d_steps = 0\ng_steps = 0", "cannot both be 0"),
    ],
)
def test_bad_experiments_are_refused_by_name(text, message):
    with pytest.raises(InputError, match=message):
        parse_experiment(f'lab = "gan"\n{text}', "in.toml")


def test_a_saved_branch_still_opens():
    text = (Path(__file__).parent / "saved" / "gan-0.1.toml").read_text("utf-8")
    settings = parse_experiment(text.replace("show_loss_shapes = false", ""), "old").settings
    assert (settings.at(19).loss, settings.at(20).loss, len(settings.points)) == ("cross_entropy", "hinge", 2)


@pytest.mark.parametrize("loss", ["least_squares", "exponential", "wasserstein"])
def test_divergence_halts_at_the_last_finite_state(loss):
    settings = GanSettings.of({"loss": loss, "optimiser": "sgd"}).edited(20, {"d_rate": 30.0, "g_rate": 30.0})
    run = play(settings)
    assert f"diverged in iteration {run.index + 1}" in run.halted
    assert 20 <= run.index < 60
    assert np.isfinite([list(row.values()) for row in records(run, "samples")]).all()
    assert all(np.isfinite(panel.limits()).all() for panel in run.view().panels())
    assert run.nearest(run.index).showing(3).position == (run.index, 0)
    assert not run.seek(10).halted


def test_a_finite_training_set_is_all_that_d_sees():
    lab = begin("gan", finite_data=True, training_size=5).lab
    assert len({tuple(point) for step in range(5) for point in lab.draw(step)[0].real.T}) == 5


def test_samples_are_in_the_datas_units():
    run = begin("gan", data="grid25", g_depth=0, g_start=4)
    samples = np.array([list(row.values()) for row in records(run, "samples")])
    assert samples.shape == (2500, 2)
    assert (np.abs(samples.mean(axis=0) - 4) < 4 * samples.std(axis=0) / 50).all()


def test_the_ring_is_learned(shared_runs):
    """Loosely, since another processor takes another course. The benchmark counts over many seeds."""
    last = records(shared_runs.finish("gan"), "metrics")[-1]
    assert last["modes"] >= 7
    assert last["good"] > 0.8


def test_waves_change_nothing_until_their_iteration():
    plain, waves = begin("gan", batch=16), begin("gan", batch=16, d_waves=True, waves_after=6)
    assert waves.seek(6).state.g.weights == pytest.approx(plain.seek(6).state.g.weights, abs=1e-4)
    assert waves.seek(9).state.g.weights != pytest.approx(plain.seek(9).state.g.weights, abs=1e-4)


def test_the_exact_density_follows_clustered_noise():
    run = preset("gan-first", "latent_law=clusters")
    density, samples = mark(run, "densities", "Generated"), [row["x1"] for row in records(run, "samples")]
    step = density.x[1] - density.x[0]
    below = np.mean(np.array(samples) < (density.x + step / 2)[:, None], axis=1)
    assert np.cumsum(density.y) * step == pytest.approx(below - below[0], abs=4 * 0.5 / len(samples) ** 0.5)


def test_a_branch_with_huge_losses_leaves_the_axes_alone():
    sound = begin("gan", batch=8).seek(30)
    wild = begin("gan", batch=8, loss="least_squares", g_start=20, d_depth=0, d_rate=0, g_rate=0).seek(30)
    ghosts = branch_ghosts([wild], sound.lab.settings)
    assert mark(wild, "losses", "D's loss").y.min() > 30
    losses = next(panel for panel in with_ghosts(sound.view(), ghosts).panels() if panel.key == "losses")
    assert losses.limits()[1][1] < 30


@pytest.mark.parametrize("loss", LOSSES)
def test_the_first_example_finds_the_gaussian(loss):
    run = preset("gan-first", f"loss={loss}").seek(1500)
    slope, offset = run.state.g.weights
    assert (abs(slope), offset) == pytest.approx((0.5, 2), abs=0.12)
    if loss == "cross_entropy":
        assert mark(run, "losses", "D's loss").y[-1] == pytest.approx(np.log(4), abs=0.02)
        assert mark(run, "losses", "D at equilibrium").y == pytest.approx(np.log(4))


def test_against_a_frozen_g_d_closes_on_the_exact_optimum():
    run = preset("gan-first", "g_steps=0", "r1=0").seek(1500)
    optimal, learned = mark(run, "discriminator", "Optimal D"), mark(run, "discriminator", "D")
    real, fake = stats.norm(2, 0.5).pdf(optimal.x), stats.norm(0, abs(run.state.g.weights[0])).pdf(optimal.x)
    dense = real + fake > 0.02
    assert optimal.y[dense] == pytest.approx((real / (real + fake))[dense], abs=0.005)
    assert np.average(np.abs(learned.y - optimal.y)[dense], weights=(real + fake)[dense]) < 0.02


def test_the_optimal_d_is_labelled_and_absent_as_it_should_be():
    assert mark(begin("gan", data="mixture"), "discriminator", "Optimal D, estimated")
    assert panel_of(begin("gan"), "optimal_d").title == "Estimated optimal D"
    assert "optimal_d" not in [panel.key for panel in begin("gan", loss="wasserstein").view().panels()]


def test_heat_maps_have_x_across_and_arrows_climb_d():
    run = begin("gan", data="two_gaussians", d_depth=0, g_depth=0).seek(3)
    a, b, c = run.state.d.weights
    heat, arrows = mark(run, "samples", "D"), mark(run, "samples", "G's gradient")
    x, y = heat.middles()
    assert heat.values == pytest.approx(1 / (1 + np.exp(-(a * x[:, None] + b * y + c))))
    assert np.arctan2(arrows.dy, arrows.dx) == pytest.approx(np.arctan2(b, a))


def test_heat_and_arrows_are_exported():
    view = begin("gan").seek(3).view()
    panel = view.alone(next(panel for panel in view.panels() if panel.key == "samples"))
    table = panel_table(panel)
    heat, arrows = (next(m for m in panel.marks if isinstance(m, kind)) for kind in (Heat, Arrows))
    assert table.columns[-3:] == ("dx", "dy", "value")
    assert [row[-1] for row in table.rows if row[0] == "D"] == heat.values.ravel().tolist()
    assert [row[-3] for row in table.rows if row[0] == arrows.name] == arrows.dx.tolist()
    assert panel_bytes(panel, "pdf").startswith(b"%PDF")


def test_a_frozen_d_still_has_a_mean_score():
    run = begin("gan", d_steps=0, loss="wasserstein").seek(3)
    assert mark(run, "scores", "On generated").y == pytest.approx(-mark(run, "losses", "G's loss").y)


@pytest.mark.parametrize(
    ("data", "noise"), [("two_gaussians", "data_sd"), ("ring8", "mode_sd"), ("grid25", "mode_sd")]
)
def test_the_spread_can_be_worked_out_from_the_exported_samples(data, noise):
    sd, centres = 0.2, CENTRES[data].T
    run = finish("gan", data=data, iterations=600, **{noise: sd})
    tables = run.lab.tables(run.state)
    samples = np.array(tables["samples"].rows)
    apart = np.linalg.norm(samples[:, None] - centres, axis=2)
    blobs = [samples[(apart.argmin(axis=1) == k) & (apart[:, k] < 3 * sd)] for k in range(len(centres))]
    covered = [blob for blob in blobs if len(blob) >= 500 / len(centres)]
    angles = np.linspace(0, np.pi, 2000)
    narrow = [(blob @ [np.cos(angles), np.sin(angles)]).std(axis=0, ddof=1).min() for blob in covered]
    spread = tables["metrics"].rows[-1][tables["metrics"].columns.index("spread")]
    assert spread == pytest.approx(np.median(narrow) / sd, abs=1e-3)
    assert 0.8 < mark(run, "modes", "Spread of real data").y[0] < 1


def test_a_clicked_mode_is_enlarged_with_the_shape_of_its_exported_samples():
    run = finish("gan", data="two_gaussians", iterations=400)
    changes = LABS["gan"].touched(run.lab.settings, Touch("mode", (1.0, 2.0), (1.0, 2.0), False))
    run = run.branch(LABS["gan"].build(run.lab.settings.changed(changes)), 400)
    apart = (np.array(run.lab.tables(run.state)["samples"].rows) - [1.5, 1.0]) / 0.5
    good = apart[np.linalg.norm(apart, axis=1) < 3]
    wide, narrow = np.linalg.svd(good - good.mean(axis=0))[1] / (len(good) - 1) ** 0.5
    shape = f"{narrow:.2f} times its true width, and {wide:.2f} times its true length."
    assert f"{shape} It holds {len(good) / 2500:.1%}" in panel_of(run, "one_mode").answer
    outline = mark(run, "one_mode", "Learned shape")
    offsets = np.column_stack([outline.x, outline.y]) - good.mean(axis=0)
    assert np.vecdot(offsets, np.linalg.solve(np.cov(good.T), offsets.T).T) == pytest.approx(4, rel=1e-4)


def test_a_missing_mode_is_called_so_and_data_without_modes_have_no_such_view():
    assert "This mode is missing" in panel_of(begin("gan"), "one_mode").answer
    assert "modes" not in [tab.key for tab in begin("gan", data="circle").lab.tabs]


@pytest.mark.parametrize("data", ["ring8", "circle"])
@pytest.mark.parametrize("curves", [[], ["modes"], ["losses"]])
def test_a_view_is_offered_just_when_it_has_a_panel(data, curves):
    run = begin("gan", data=data, curves=curves)
    panels = {panel.key for panel in run.view().in_rows()}
    assert run.lab.tabs == tuple(tab for tab in TABS if tab.keys() & panels)
