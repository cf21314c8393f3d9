"""The view Denoise: one noisy point with its posterior, each denoiser's guess, and their MSE."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    Arrows,
    Axis,
    Line,
    Mark,
    Panel,
    Points,
    Story,
    Style,
    VerticalRule,
    Words,
    plain_panel,
    short,
)
from estlab.engine.core.wording import counted, fixed
from estlab.engine.labs.diffusion.errors import (
    DRAWS,
    MANY_DRAWS,
    curve_levels,
    curve_trials,
    trial_on_new_points,
)
from estlab.engine.labs.diffusion.legend import DENOISERS, NOISY
from estlab.engine.labs.diffusion.marks import (
    Frame,
    distance_text,
    frame_for,
    label_place,
    posterior_heat,
    posterior_hill,
    posterior_labels,
    real_marks,
)
from estlab.engine.labs.diffusion.moment import Moment

POINT = "point"  # A drag of x in the plot comes with this handle.

_TITLE = "Where did x come from?"

# These are areas, as multiples of a marker's usual one. The exact guess is hollow, and can hold the others.
_GUESS_SIZES = {"linear": 2.0, "network": 2.0, "exact": 6.0, "memorised": 2.0}
_POINT_SIZE = 3.0

_ON_THE_EDGE = 0.01  # A dragged point may pass the frame by rounding. This share of its side is let pass.
_WIDENING = 1.2  # A frame grows by this multiple of a point's distance from it, which leaves a margin.
_CLOSE_RATIO = 1.2  # A smaller ratio of two MSEs is known well enough for a second decimal.
_CURVE_POINTS = 300  # A denoiser's curve can be nearly a step, and this many points keep it sharp.
_POSTERIOR_WIDTH = 0.2  # On a line, the posterior's peak reaches this share of the way across.


def posterior_panel(moment: Moment) -> Panel:
    """Return the plot that leads the view Denoise."""
    settings = moment.settings
    point = np.array([settings.x1, settings.x2][: moment.data.dimensions])
    panel = _on_line(moment, point) if moment.is_on_line else _in_plane(moment, point)
    return replace(panel, leads=True, handle=POINT, hint="drag x", answer=_answer(moment, point))


def _guess(moment: Moment, name: str, point: Array) -> Array:
    """Return one denoiser's guess for the point, (dimensions,)."""
    return moment.denoiser(name)(point[:, None], moment.settings.sigma)[:, 0]


def _answer(moment: Moment, point: Array) -> str:
    """Return how far the network's guess and the linear rule's are from the posterior mean."""
    mean = _guess(moment, "exact", point)
    network = distance_text(_guess(moment, "network", point), mean)
    linear = distance_text(_guess(moment, "linear", point), mean)
    return (
        "The best guess is the posterior's mean. "
        f"The network's guess is {network} from it, and the linear rule's is {linear}."
    )


def _frame_with(moment: Moment, point: Array) -> Frame:
    """Return a frame for most of the noisy data. It is widened if the point was typed outside it."""
    frame = frame_for(moment.denoisers.region, moment.settings.sigma / 2)
    lows, highs = np.transpose(frame[: len(point)])
    beyond = float(np.maximum(lows - point, point - highs).max())
    (left, right), (bottom, top) = frame
    if beyond <= _ON_THE_EDGE * (right - left):
        return frame
    more = _WIDENING * beyond
    return (left - more, right + more), (bottom - more, top + more)


def _in_plane(moment: Moment, point: Array) -> Panel:
    """Return the posterior as a map, with an arrow from x to each guess."""
    sigma = moment.settings.sigma
    frame = _frame_with(moment, point)
    posterior = moment.denoisers.exact.posterior(point, sigma)
    noisy_x, noisy_y = trial_on_new_points(moment.denoisers, sigma, DRAWS).x
    label_x, label_y = label_place(point, 0.0, _along_arrows(moment, point), frame)
    x, y = point[:, None]
    marks = (
        posterior_heat(posterior, frame),
        NOISY.points(noisy_x, noisy_y, faint=True),
        real_marks(moment, in_background=True),
        *posterior_labels(moment, posterior, point, frame),
        *_guesses_in_plane(moment, point),
        Points("x", (), Style("ink", marker="cross"), x, y, np.full(1, _POINT_SIZE)),
        Words("x", label_x, label_y, bold=True),
    )
    axes = Axis("x₁"), Axis("x₂")
    return Panel("posterior", _TITLE, *axes, marks, frame=frame, square=True, colour_range=(0, 1), bare=True)


def _along_arrows(moment: Moment, point: Array) -> Array:
    """Return places on the way from x to each guess, as rows. The label of x keeps clear of them."""
    guesses = np.array([_guess(moment, name, point) for name in moment.denoiser_names()])
    return np.vstack([point + share * (guesses - point) for share in (0.25, 0.5, 0.75, 1.0)])


def _guesses_in_plane(moment: Moment, point: Array) -> list[Mark]:
    """Return each denoiser's guess, with an arrow to it. The largest marker lies lowest."""
    x, y = point[:, None]
    marks: list[Mark] = []
    for name in sorted(moment.denoiser_names(), key=lambda name: -_GUESS_SIZES[name]):
        entry = DENOISERS[name]
        guess_x, guess_y = _guess(moment, name, point)[:, None]
        thin = Style(entry.style.colour, weight=0.6)
        marks.append(Arrows(f"To {entry.label}", (name,), thin, x, y, guess_x - x, guess_y - y))
        marks.append(entry.points(guess_x, guess_y, size=_GUESS_SIZES[name]))
    return marks


def _on_line(moment: Moment, point: Array) -> Panel:
    """Return each denoiser as a curve over x. The posterior stands on its side, at the chosen x."""
    sigma = moment.settings.sigma
    across, _ = _frame_with(moment, point)
    left, right = across
    posterior = moment.denoisers.exact.posterior(point, sigma)
    hill = posterior_hill(posterior, across, _POSTERIOR_WIDTH * (right - left))
    (noisy,) = trial_on_new_points(moment.denoisers, sigma, DRAWS).x
    (clean,) = moment.data.held_real[:, :DRAWS]
    marks: list[Mark] = [
        Line(hill.name, hill.tags, replace(hill.style, weight=0.8), point + hill.y, hill.x),
        NOISY.points(noisy, clean, faint=True),
    ]
    grid = np.linspace(left, right, _CURVE_POINTS)
    for name in moment.denoiser_names():
        entry = DENOISERS[name]
        (curve,) = moment.denoiser(name)(grid[None], sigma)
        marks.append(entry.line(grid, curve, marker=None))
        marks.append(entry.points(point, _guess(moment, name, point), size=_GUESS_SIZES[name]))
    marks.append(VerticalRule(f"x = {short(moment.settings.x1)}", moment.settings.x1, "x1"))
    axes = Axis("Noisy x"), Axis("Clean θ, and the guess D")
    return Panel("posterior", _TITLE, *axes, tuple(marks), frame=(across, moment.denoisers.region.across))


def training_panel(moment: Moment) -> Panel:
    """Return how the network learns, in words."""
    if moment.state.iteration == 0:
        outlook = "It starts as the best linear rule."
    elif moment.settings.finite_data:
        outlook = "The least squared error on the training set would make it the memorised denoiser."
    else:
        outlook = "The least squared error leads it to the posterior mean."
    sentence = f"The network sees a real point θ with noise added, and must guess θ. {outlook}"
    equations = ("x = θ + σ·w, with a random σ", "minimise ‖D(x, σ) − θ‖²")
    title = f"After {counted(moment.state.iteration, 'iteration')}"
    return plain_panel("training", title, Story(sentence, (), "", equations))


def error_panel(moment: Moment) -> Panel:
    """Return each denoiser's MSE on new points, against the noise level."""
    levels = curve_levels(moment.denoisers)
    sigma = moment.settings.sigma
    marks: list[Mark] = []
    for name, errors in error_curves(moment).items():
        marks.append(DENOISERS[name].line(levels, errors, marker=None))
    marks.append(VerticalRule(f"σ = {short(sigma, 2)}", sigma, "sigma"))

    network = _times_bayes_risk(moment, "network")
    answer = (
        f"At σ = {short(sigma, 2)}, the network's MSE is about {network} times the Bayes risk, "
        f"and the linear rule's is about {_times_bayes_risk(moment, 'linear')} times."
    )
    if not moment.denoisers.lowest <= sigma <= moment.denoisers.highest:
        answer += " The network is not trained at this level."
    axes = Axis("Noise level σ", log=True), Axis("MSE", log=True, quiet=True)
    subtitle = f"network: {network} × exact"
    return Panel("error", "MSE", *axes, tuple(marks), subtitle=subtitle, compares=True, answer=answer)


def error_curves(moment: Moment) -> dict[str, Array]:
    """Return each denoiser's MSE on new points at the `curve_levels`, by its name."""
    trials = curve_trials(moment.denoisers)
    curves = {}
    for name in moment.denoiser_names():
        if name == "exact":
            curves[name] = np.array([trial.bayes_risk for trial in trials])
        else:
            denoise = moment.denoiser(name)
            curves[name] = np.array([trial.mse(denoise) for trial in trials])
    return curves


def _times_bayes_risk(moment: Moment, name: str) -> str:
    """Return a denoiser's MSE at the chosen level, as a multiple of the Bayes risk."""
    trial = trial_on_new_points(moment.denoisers, moment.settings.sigma, MANY_DRAWS)
    ratio = trial.mse(moment.denoiser(name)) / trial.bayes_risk
    return fixed(ratio, 2) if ratio < _CLOSE_RATIO else short(ratio, 2)
