"""What the sampler is doing, in a sentence and its equations."""

from typing import NamedTuple

from estlab.engine.core.charts import Panel, Story, plain_panel, short
from estlab.engine.core.wording import counted
from estlab.engine.lab_common.training_curves import percent
from estlab.engine.labs.diffusion.legend import OWNERS
from estlab.engine.labs.diffusion.marks import distance_text, point_text
from estlab.engine.labs.diffusion.moment import AT_REST, PHASES, Moment

_MOVE = "x′ = D + (σ′/σ)·(x − D)"
_MOVE_AHEAD = "x′ = A + (σ′/σ)·(x − A)"
_AIM = "A = 1.5·D − 0.5·(the previous D)"
_LAST_MOVE = "x′ = D, since σ′ = 0"
_GUESSES = {
    "network": "D(x, σ) ≈ E[θ | x]",
    "exact": "D(x, σ) = E[θ | x]",
    "memorised": "D(x, σ) = E[θ | x], for θ in the training set",
}


class _Words(NamedTuple):
    title: str
    sentence: str
    equations: tuple[str, ...]


def story_panel(moment: Moment) -> Panel:
    """Return the moment's title, sentence and equations."""
    writers = {AT_REST: _at_rest, "Noise": _noise, "Denoise": _denoise, "Move": _move}
    words = writers[moment.phase](moment)
    story = Story(words.sentence, PHASES, moment.phase, words.equations)
    return plain_panel("story", words.title, story, hint="press →" if moment.phase == AT_REST else "")


def _at_rest(moment: Moment) -> _Words:
    """Return the whole method."""
    settings = moment.settings
    title = f"From noise to data in {counted(settings.sampling_steps, 'step')}"
    guess = _GUESSES[settings.denoiser]
    if settings.sampling_steps == 1:
        sentence = "The only step guesses the clean point behind x. In heavy noise, that guess is an average."
        return _Words(title, sentence, (guess, _LAST_MOVE))
    moves = "Each step makes a guess D, and moves x towards"
    then = "The noise falls from σ to σ′."
    # The first and the last step cannot look ahead.
    if moment.sampler.looks_ahead and settings.sampling_steps > 2:
        return _Words(title, f"{moves} A, just ahead of D. {then}", (guess, _MOVE_AHEAD, _AIM))
    return _Words(title, f"{moves} it. {then}", (guess, _MOVE))


def _noise(moment: Moment) -> _Words:
    """Return why pure noise can be taken for a noisy real point."""
    sentence = (
        "Each x starts as pure Gaussian noise. A clean point θ would look much the same "
        f"under noise of sd σ = {short(moment.sigma, 2)}, so we treat x as one."
    )
    return _Words("The start", sentence, ("x = θ + σ·w, with w ~ N(0, I)",))


def _denoise(moment: Moment) -> _Words:
    """Return the guess for the followed point, beside its posterior mean."""
    name = moment.settings.denoiser
    step = moment.sampler.steps[moment.moves_done]
    followed = moment.settings.followed - 1
    guess = step.denoised[:, followed]
    mean = moment.denoisers.exact(step.x[:, [followed]], step.sigma)[:, 0]
    sentence = "Which θ is behind the large point x? The best guess is the mean of its posterior: the star."
    if name != "exact":
        sentence += f" {OWNERS[name].capitalize()} guess D is {distance_text(guess, mean)} from it."
    equation = _GUESSES[name]
    if name != "memorised":  # Its expectation is over the training set, and so is not the star.
        equation += f" = {point_text(mean)}"
    return _Words(_step_title(moment, short(step.sigma, 2)), sentence, (equation,))


def _move(moment: Moment) -> _Words:
    """Return how far the points move, and the step's equation."""
    step = moment.sampler.steps[moment.moves_done - 1]
    title = _step_title(moment, f"{short(step.sigma, 2)} → {short(step.next_sigma, 2)}")
    if moment.settings.sampling_steps == 1:
        sentence = "The only step goes all the way. So each sample is a guess that was made in heavy noise."
        return _Words(title, sentence, (_LAST_MOVE,))
    if step.next_sigma == 0:
        sentence = "The last step goes all the way to the guess. No noise is left, and these are the samples."
        return _Words(title, sentence, (_LAST_MOVE,))

    kept = step.next_sigma / step.sigma
    moves = f"Each x moves {percent(1 - kept)} of the way to"
    if moment.sampler.looks_ahead and moment.moves_done > 1:
        sentence = f"{moves} A, which is where its last two guesses are heading."
        return _Words(title, sentence, (_MOVE_AHEAD, _AIM))
    then = f"The noise falls to σ′ = {short(step.next_sigma, 2)}, so the next guess is easier."
    return _Words(title, f"{moves} its guess. {then}", (f"{_MOVE}, with σ′/σ = {short(kept, 2)}",))


def _step_title(moment: Moment, levels: str) -> str:
    return f"Step {moment.step_number} of {moment.settings.sampling_steps}: σ = {levels}"
