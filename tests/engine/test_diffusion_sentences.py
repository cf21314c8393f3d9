"""The diffusion lab's sentences, against numbers that are worked out here from what the panels draw."""

import re

import numpy as np
import pytest
from scipy.special import softmax
from support import finish, records

from estlab.engine.labs.diffusion.contest import contest_answer, real_score

NUMBER = r"(−?[\d,]*\d(?:\.\d+)?(?:e[−+]\d+)?)"
DATA = ["ring8", "grid25", "two_gaussians", "mixture", "drawn", "gaussian"]


def random_run(seed):
    rng = np.random.default_rng(seed)
    finite = seed % 3 != 1
    return finish(
        "diffusion",
        seed=seed,
        data=DATA[seed % len(DATA)],
        mode_sd=float(10 ** rng.uniform(-2, -0.3)),
        finite_data=finite,
        training_size=int(rng.integers(2, 60)),
        denoiser=str(rng.choice(["network", "exact", "memorised"] if finite else ["network", "exact"])),
        sampling_steps=int(rng.integers(1, 7)),
        second_order=bool(rng.integers(2)),
        followed=int(rng.integers(1, 17)),
        sigma=float(10 ** rng.uniform(-2, 1)),
        x1=float(rng.normal(0, 3)),
        x2=float(rng.normal(0, 3)),
        gan=str(rng.choice(["plain", "waves"])),
        iterations=int(rng.integers(1, 60)),
        width=12,
    )


@pytest.fixture(scope="module", params=range(12))
def run(request):
    return random_run(request.param)


def number(pattern, text):
    found = re.search(pattern.replace("#", NUMBER), text)
    assert found, text
    return float(found[1].replace("−", "-").replace(",", ""))


def panels(run, *keys, phase=0):
    return {panel.key: panel for panel in run.showing(phase).view(set(keys)).panels()}


def place(panel, name, run):
    """The mark's points as columns, without the axis that a line's plots add."""
    mark = next(mark for mark in panel.marks if mark.name == name)
    return np.array([mark.x, mark.y])[: len(run.lab.settings.law().centres)]


def posterior_mean(run, x, sigma):
    law = run.lab.settings.law()
    variance = law.sd**2 + sigma**2
    centre = law.centres @ softmax(-((x[:, None] - law.centres) ** 2).sum(axis=0) / (2 * variance))
    return centre + law.sd**2 / variance * (x - centre)


def two_digits(value):
    return pytest.approx(value, rel=0.051, abs=1e-9)


def test_each_step_does_what_its_sentence_and_equation_say(run):
    check_each_step(run)


@pytest.mark.parametrize(("steps", "target"), [(6, "D"), (12, "A")])
def test_the_equations_look_ahead_only_if_the_steps_are_short_enough(steps, target):
    run = finish("diffusion", sampling_steps=steps, iterations=5, width=8)
    (at_rest,) = panels(run, "story")["story"].marks
    assert at_rest.equations[1].startswith(f"x′ = {target}")
    check_each_step(run)


def check_each_step(run):
    settings = run.lab.settings
    label = settings.denoiser.capitalize()
    levels = run.lab.moment(run.state).sampler.levels
    previous = None
    for step in range(1, settings.sampling_steps + 1):
        guessing = panels(run, "stage", "story", phase=2 * step)
        moving = panels(run, "stage", "story", phase=2 * step + 1)
        sigma, next_sigma = levels[step - 1 : step + 1]
        x = place(guessing["stage"], f"{label}, followed", run)[:, 0]
        arrow = next(mark for mark in guessing["stage"].marks if mark.name == "Followed guess")
        guess = x + np.r_[arrow.dx, arrow.dy][: len(x)]
        mean = posterior_mean(run, x, sigma)

        (story,) = guessing["story"].marks
        assert guessing["story"].title.startswith(f"Step {step} of {settings.sampling_steps}:")
        assert number("σ = #", guessing["story"].title) == two_digits(sigma)
        assert place(guessing["stage"], "Posterior mean", run)[:, 0] == pytest.approx(mean)
        if settings.denoiser == "exact":
            assert guess == pytest.approx(mean)
        else:
            assert number("is # from it", story.name) == two_digits(np.linalg.norm(guess - mean))
        if settings.denoiser != "memorised":
            assert number(r"\] = \(?#", story.equations[0]) == pytest.approx(mean[0], abs=0.0051)

        (story,) = moving["story"].marks
        aim = 1.5 * guess - 0.5 * previous if story.equations[0].startswith("x′ = A") else guess
        share = 1.0 if "all the way" in story.name else number("moves #%", story.name) / 100
        after = place(moving["stage"], f"{label}, followed", run)[:, 0]
        assert share == pytest.approx(1 - next_sigma / sigma, abs=0.0051)
        assert after == pytest.approx(aim + next_sigma / sigma * (x - aim))
        previous = guess


def test_the_guesses_are_as_far_from_the_posterior_mean_as_the_sentence_says(run):
    settings = run.lab.settings
    panel = panels(run, "posterior")["posterior"]
    x = np.array([settings.x1, settings.x2][: len(settings.law().centres)])
    mean = posterior_mean(run, x, settings.sigma)

    def guess(name):
        mark = [mark for mark in panel.marks if mark.name == name][-1]
        return mark.y if len(x) == 1 else np.r_[mark.x, mark.y]

    assert guess("Exact") == pytest.approx(mean)
    for pattern, name in (("guess is # from", "Network"), ("rule's is #", "Best linear")):
        assert number(pattern, panel.answer) == two_digits(np.linalg.norm(guess(name) - mean))
    (left, right), _ = panel.frame
    assert left - 0.1 <= x[0] <= right + 0.1


def test_the_stated_ratio_of_errors_is_that_of_fresh_draws(run):
    settings = run.lab.settings
    moment = run.lab.moment(run.state)
    answer = panels(run, "error")["error"].answer
    rng = np.random.default_rng(0)
    theta = settings.law().sample(rng, 10_000)
    x = theta + settings.sigma * rng.standard_normal(theta.shape)

    def errors(name):
        return ((moment.denoiser(name)(x, settings.sigma) - theta) ** 2).sum(axis=0)

    best = errors("exact")
    for pattern, name in (("MSE is about #", "network"), ("rule's is about #", "linear")):
        ratio = errors(name).mean() / best.mean()
        standard_error = (errors(name) - ratio * best).std() / best.mean() * (1 / 10_000 + 1 / 4000) ** 0.5
        assert number(pattern, answer) == pytest.approx(ratio, abs=4 * standard_error + 0.05 * ratio)
    is_trained_there = moment.denoisers.lowest <= settings.sigma <= moment.denoisers.highest
    assert ("not trained" in answer) != is_trained_there


def test_the_shares_of_copies_are_those_of_the_samples(run):
    shown = panels(run, "copies")
    if not run.lab.settings.finite_data:
        assert list(shown) == ["no_training_set"]
        return
    moment = run.lab.moment(run.state)
    for pattern, name in (("#% of the best", "memorised"), ("and #% of its", "network")):
        samples = moment.sampler_of(name).path[-1]
        apart = np.sort(np.linalg.norm(samples[:, :, None] - moment.data.training_set[:, None], axis=0))
        share = 100 * np.mean(10 * apart[:, 0] < apart[:, 1])
        assert number(pattern, shown["copies"].answer) == pytest.approx(share, abs=0.51)
    errors = {row["denoiser"]: row for row in records(run, "copies")}
    assert errors["memorised"]["training_mse"] < errors["network"]["training_mse"]


def test_every_lead_that_is_named_shows_in_the_table(run):
    answer = panels(run, "scores")["diffusion_samples"].answer
    rows = {row["generator"]: row for row in records(run, "metrics")}

    def width_error(row):
        return abs(row["spread"] - rows["real"]["spread"])

    leads = {
        "more modes": lambda ours, theirs: ours["modes"] > theirs["modes"],
        "more points on a mode": lambda ours, theirs: ours["good"] > theirs["good"],
        "more even shares": lambda ours, theirs: ours["uneven"] < theirs["uneven"],
        "truer widths": lambda ours, theirs: width_error(ours) < width_error(theirs),
        "closer to the data": lambda ours, theirs: ours["distance"] < theirs["distance"],
        "cheaper": lambda ours, theirs: ours["passes"] < theirs["passes"],
    }
    of_diffusion, _, of_gan = answer.partition("The GAN has")
    for words, holds in leads.items():
        assert words not in of_diffusion or holds(rows["diffusion"], rows["gan"])
        assert words not in of_gan or holds(rows["gan"], rows["diffusion"])
    assert ("cheaper" in of_gan) == (run.lab.settings.sampling_steps > 1)


@pytest.mark.parametrize("data", ["ring8", "grid25", "two_gaussians", "drawn"])
def test_chance_gives_real_points_no_lead_over_other_real_points(data):
    runs = [finish("diffusion", data=data, seed=seed, iterations=1, width=1) for seed in range(6)]
    moments = [run.lab.moment(run.state) for run in runs]
    scores = [real_score(moment) for moment in moments]
    answers = {contest_answer(moments[0].denoisers.judge, scores[0], other) for other in scores[1:]}
    assert answers == {"Diffusion has no clear lead."}


def test_every_rule_in_the_legend_has_a_formula(run):
    assert [entry.key for entry in run.view({"story"}).legend if not entry.formula] == ["real"]
