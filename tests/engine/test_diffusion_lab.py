"""The diffusion lab: its exact denoiser, its numbers, its tour of phases, and what it refuses."""

import numpy as np
import pytest
from scipy import stats
from support import begin, finish, records

import estlab
from estlab.engine.core.errors import InputError
from estlab.engine.core.motion import panel_at
from estlab.engine.core.run import Position, moved, position_at
from estlab.engine.files.resources import presets
from estlab.engine.files.storyboard import phase_shots
from estlab.engine.labs import LABS
from estlab.engine.labs.diffusion import rival
from estlab.engine.labs.diffusion.copying import copy_share
from estlab.engine.labs.diffusion.errors import MANY_DRAWS, trial_on_new_points
from estlab.engine.numerics.diffusion import MixtureDenoiser
from estlab.engine.numerics.gan import Noise

SMALL = {"iterations": 40, "width": 8, "sampling_steps": 3}
CENTRES = np.array([[-1.0, 0.5, 2.0], [0.0, 1.5, -1.0]])


def moment_of(run):
    return run.lab.moment(run.state, run.phase)


@pytest.mark.parametrize("sigma", [0.05, 0.7, 30])
def test_the_exact_denoiser_agrees_with_bayes_rule_on_a_grid(sigma):
    x = np.array([0.3, 0.9])
    theta = np.mgrid[-4:5:0.02, -4:5:0.02].reshape(2, -1)
    prior = sum(stats.norm.pdf(theta, centre[:, None], 0.4).prod(axis=0) for centre in CENTRES.T)
    weights = prior * stats.norm.pdf(x[:, None], theta, sigma).prod(axis=0)
    mean = np.average(theta, axis=1, weights=weights)
    variance = np.average(((theta - mean[:, None]) ** 2).sum(axis=0), weights=weights)

    exact = MixtureDenoiser(CENTRES, 0.4)
    means, variances = exact.moments(x[:, None], sigma)
    parts = exact.posterior(x, sigma)
    assert means[:, 0] == pytest.approx(mean, abs=1e-6)
    assert variances[0] == pytest.approx(variance, rel=1e-6)
    assert parts.means @ parts.weights == pytest.approx(mean, abs=1e-6)
    between = parts.weights @ ((parts.means - mean[:, None]) ** 2).sum(axis=0)
    assert 2 * parts.sd**2 + between == pytest.approx(variance, rel=1e-6)


def test_far_from_a_training_set_the_memorised_guess_is_its_nearest_point():
    guesses = MixtureDenoiser(CENTRES, 0.0)(np.array([[-100.0, 100.0], [0.0, -30.0]]), 1e-5)
    assert guesses == pytest.approx(CENTRES[:, [0, 2]])


def test_the_untrained_network_is_the_full_linear_rule_for_correlated_data():
    moment = moment_of(begin("diffusion", data="line", **SMALL))
    law = moment.data.law
    covariance = np.cov(law.centres, bias=True) + law.sd**2 * np.eye(2)
    x = np.array([[1.0, -2.0], [-1.0, 0.3]])
    expected = covariance @ np.linalg.solve(covariance + 0.25 * np.eye(2), x)
    assert moment.denoiser("linear")(x, 0.5) == pytest.approx(expected, abs=1e-5)
    assert moment.denoiser("network")(x, 0.5) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["network", "linear", "exact", "memorised"])
def test_an_mse_is_what_plain_monte_carlo_gives(name):
    moment = moment_of(finish("diffusion", mode_sd=0.15, finite_data=True, **SMALL))
    rng = np.random.default_rng(0)
    theta = moment.data.law.sample(rng, 20_000)
    denoise = moment.denoiser(name)
    errors = ((denoise(theta + 0.6 * rng.standard_normal(theta.shape), 0.6) - theta) ** 2).sum(axis=0)
    # The lab's own estimate is less noisy than a plain one from as many draws.
    standard_error = errors.std() * (1 / len(errors) + 1 / MANY_DRAWS) ** 0.5
    stated = trial_on_new_points(moment.denoisers, 0.6, MANY_DRAWS).mse(denoise)
    assert abs(stated - errors.mean()) < 3 * standard_error


def test_the_exact_denoiser_generates_the_true_law_with_its_unequal_modes():
    run = begin("diffusion", data="mixture", denoiser="exact", sampling_steps=64)
    samples = run.lab.sample(run.state, 4000, seed=0)[:, 0]
    assert stats.kstest(samples, moment_of(run).data.law.below).pvalue > 0.01


@pytest.mark.parametrize("data", ["ring8", "grid25"])
@pytest.mark.parametrize("steps", [3, 4, 6, 8, 11, 16])
def test_looking_ahead_never_spoils_the_modes(data, steps):
    def quality(second_order):
        values = {"denoiser": "exact", "sampling_steps": steps, "second_order": second_order}
        return moment_of(begin("diffusion", data=data, **values)).sampler.quality

    ahead = quality(True)
    plain = quality(False)
    assert ahead.modes.good >= plain.modes.good
    assert not ahead.widths.spread < 0.8 * plain.widths.spread  # It is NaN if no mode is found.


def test_training_closes_on_the_bayes_risk_and_more_steps_give_the_modes():
    run = finish("diffusion", mode_sd=0.15, iterations=700)
    errors = {}
    for row in records(run, "mse"):
        errors.setdefault(row["denoiser"], []).append(row["mse"])
    assert max(np.divide(errors["network"], errors["exact"])) < 1.25
    assert max(np.divide(errors["linear"], errors["exact"])) > 2
    moment = moment_of(run)
    assert moment.sampler_of("network", 1).glance.modes.good < 0.01
    assert moment.sampler_of("network", 16).glance.modes.good > 0.85


@pytest.mark.parametrize("data", ["ring8", "mixture"])
def test_the_best_denoiser_for_a_training_set_only_copies_it(data):
    moment = moment_of(begin("diffusion", data=data, mode_sd=0.15, denoiser="memorised"))
    points = moment.data.training_set
    assert copy_share(moment.sampler.result, points) > 0.9
    assert copy_share(moment.data.held_real, points) < 0.3


def test_a_copy_is_ten_times_nearer_to_one_point_than_to_any_other():
    training_set = np.array([[0.0, 11.0, 50.0]])
    assert copy_share(np.array([[0.99, 1.01, 5.0, 11.0]]), training_set) == 0.5


@pytest.mark.parametrize(
    ("recipe", "preset"), [("plain", "gan-ring8-plain"), ("waves", "gan-ring8"), ("deep", "gan-grid25")]
)
def test_the_rival_is_the_gan_of_the_gan_labs_preset(recipe, preset):
    gan = presets()[preset].experiment().build()
    shared = {key: getattr(gan.settings, key) for key in ("data", "mode_sd", "iterations")}
    ours = begin("diffusion", gan=recipe, **shared).lab.trainer.rival
    assert gan.settings.batch == rival.BATCH
    # These iterations are before and after the rates start to fall, and D's waves to learn.
    for done in (0, gan.steps - 1):
        state = gan.start()._replace(iteration=done)
        noise = Noise(*ours.noise(np.random.default_rng(0), rival.BATCH))
        expected = gan.step(state, [noise])
        after = ours.step(rival.RivalState(state.g, state.d, state.average), noise, done)
        assert after.d.weights == pytest.approx(expected.d.weights, abs=1e-7)
        assert after.average == pytest.approx(expected.average, abs=1e-7)


def test_a_rival_or_another_sampler_changes_nothing_that_the_network_learns():
    alone = finish("diffusion", **SMALL)
    others = {"gan": "waves", "sampling_steps": 7, "denoiser": "exact", "second_order": False, "sigma": 2}
    beside = finish("diffusion", **SMALL | others)
    assert np.array_equal(alone.state.learner.weights, beside.state.learner.weights)
    assert beside.lab.settings.differences(alone.lab.settings, "restart") == ["gan"]


def test_the_tour_stays_at_its_iteration_and_the_finished_run_has_one():
    run = finish("diffusion", **SMALL)
    lab = run.lab
    for steps in (0, 17, lab.steps):
        assert moved(lab, Position(steps), 1) == Position(steps, 1)
        assert moved(lab, Position(steps), -1) == Position(steps, 7)
        assert moved(lab, Position(steps, 7), 1) == moved(lab, Position(steps, 1), -1) == Position(steps, 1)
        assert moved(lab, Position(steps, 2), 1, "move") == Position(steps, 3)
        assert moved(lab, Position(steps, 5), -1, "move") == Position(steps, 3)
    assert moved(lab, Position(17, 7), 1, "step") == Position(18)
    assert position_at(lab, None, 99) == Position(lab.steps, 7)
    assert [shot.run.position for shot in phase_shots(run, 7)] == [(lab.steps, n) for n in range(1, 8)]


@pytest.mark.parametrize("data", ["ring8", "gaussian"])
def test_each_move_starts_where_the_phase_before_ended(data):
    run = finish("diffusion", data=data, **SMALL)

    def stage(phase):
        return run.showing(phase).view({"stage"}).panels()[0]

    def points(panel):
        mark = next(mark for mark in panel.marks if mark.name == "Network, points with trails")
        return np.array([mark.x, mark.y])

    for phase in (3, 5, 7):
        start = panel_at(stage(phase), 0)
        assert points(start) == pytest.approx(points(stage(phase - 1)))
        assert np.array(start.frame) == pytest.approx(np.array(stage(phase - 1).frame))
    assert points(stage(7)) == pytest.approx(points(stage(0)))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"sigma": 0}, "With no noise"),
        ({"finite_data": True, "training_size": 1}, "With one training point"),
        ({"denoiser": "memorised", "finite_data": False}, "needs a training set"),
    ],
)
def test_settings_with_nothing_to_estimate_are_refused_with_the_cause(values, cause):
    with pytest.raises(InputError, match=cause):
        begin("diffusion", **values)


def test_the_memorised_denoiser_and_its_training_set_come_and_go_together():
    chosen = LABS["diffusion"].settings().changed({"denoiser": "memorised"})
    assert chosen.finite_data
    assert chosen.changed({"finite_data": False}).denoiser == "network"


def test_a_diverging_run_halts_with_the_cause_and_can_still_be_shown():
    run = finish("diffusion", rate=100, iterations=50, sampling_steps=100, finite_data=True)
    assert "diverged" in run.halted
    assert "times the linear rule's" in run.halted
    assert all(np.isfinite(panel.limits()).all() for panel in run.view().panels())
    assert np.isfinite(run.lab.tables(run.state)["samples"].rows).all()


@pytest.mark.parametrize("columns", [1, 2])
def test_a_long_file_is_learned_in_its_own_units(columns):
    rows = np.random.default_rng(0).normal([500, -3], [20, 0.1], (3000, 2))[:, :columns]
    result = estlab.run("diffusion", points_file=rows, iterations=5, sampling_steps=24)
    samples = result.sample(2000, seed=1)
    assert samples.shape == (2000, columns)
    assert (np.abs(samples.mean(axis=0) - rows.mean(axis=0)) < 0.1 * rows.std(axis=0)).all()
    assert samples.std(axis=0) == pytest.approx(rows.std(axis=0), rel=0.1)
    assert np.array_equal(result.sample(2000, seed=1), samples)
    assert not np.array_equal(result.sample(2000, seed=2), samples)
