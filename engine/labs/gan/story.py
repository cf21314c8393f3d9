"""What is happening, in words: a sentence for each phase, and between phases how well G has learned."""

import math

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Panel, Story, plain_panel, short
from estlab.engine.core.wording import counted, fixed
from estlab.engine.lab_common.points.verdict import verdict
from estlab.engine.labs.gan.moment import PHASES, Moment
from estlab.engine.labs.gan.phase_equations import equations, number
from estlab.engine.labs.gan.training import LOG
from estlab.engine.numerics.gan import Update, judge

_RECENT_ITERATIONS = 20


def story_panel(moment: Moment) -> Panel:
    """Return the moment's title, sentence and equations."""
    story = Story(_sentence(moment), PHASES, moment.phase, equations(moment))
    return plain_panel("story", _title(moment), story)


def convergence(moment: Moment) -> str:
    """Return the full verdict on G."""
    return _verdict(moment, in_full=True)


def recent_scores(moment: Moment) -> str:
    """Return D's recent mean scores, or no text if D has not been learning."""
    recent = moment.log[-_RECENT_ITERATIONS:, [LOG.index("d_real"), LOG.index("d_generated")]]
    if len(recent) == 0 or not np.isfinite(recent).all():
        return ""
    real, fake = recent.mean(axis=0)
    return f"Lately, D's mean score is {fixed(real, 2)} for real points and {fixed(fake, 2)} for G's."


def _verdict(moment: Moment, in_full: bool = False) -> str:
    """Return how well G has learned. If its weights are averaged, the stage shows another G than this."""
    owner = "the averaged G's" if moment.settings.average else "G's"
    return verdict(moment.trainer.judge, moment.quality, owner, in_full)


def _title(moment: Moment) -> str:
    """Return the iteration, and whose update is shown."""
    done = moment.state.iteration
    if moment.update is None:
        return f"After {counted(done, 'iteration')}"
    title = f"Iteration {done + 1:,}: {moment.update.player} learns"
    if moment.update.player == "D":
        count = moment.settings.d_steps
        place = moment.update_number + 1
    else:
        count = moment.settings.g_steps
        place = moment.update_number + 1 - moment.settings.d_steps
    return f"{title}, {place} of {count}" if count > 1 else title


def _sentence(moment: Moment) -> str:
    """Return what this phase does, or at rest how far G has come."""
    update = moment.update
    if update is None and moment.state.iteration == 0:
        return "G turns noise into points, and must learn to make them look real."
    if update is None:
        return _verdict(moment)
    is_d = update.player == "D"
    writers = {
        "Draw": _draw,
        "Score": _score_for_d if is_d else _score_for_g,
        "Loss": _loss_of_d if is_d else _loss_of_g,
        "Gradient": _pulls_on_d if is_d else _pulls_on_g,
        "Update": _step,
    }
    return writers[moment.phase](moment, update)


def _draw(moment: Moment, update: Update) -> str:
    """Return what the batch holds."""
    count = moment.settings.batch
    if update.player == "G":
        return (
            f"Now G learns. It turns fresh noise into {counted(count, 'point')}, and never sees a real one."
        )
    real = counted(count, "real point")
    return f"We draw {real}, and G turns noise z into {counted(count, 'generated point')}."


def _score_for_d(moment: Moment, update: Update) -> str:
    """Return how many points of each kind D takes for real, or else how far apart it scores the two kinds."""
    count = moment.settings.batch
    on_real, on_fake = update.scores.reshape(2, count)
    if moment.has_threshold:
        believed = _taken_for_real(moment, on_real)
        fooled = _taken_for_real(moment, on_fake)
        real = counted(count, "real point")
        return f"D believes {believed} of the {real}, and is fooled by {fooled} of G's {count:,}."
    gap = on_real.mean() - on_fake.mean()
    side = "above" if gap >= 0 else "below"
    return f"On average, D scores real points {short(abs(gap))} {side} G's."


def _score_for_g(moment: Moment, update: Update) -> str:
    """Return how many of G's points D takes for real, or else their mean score."""
    if moment.has_threshold:
        fooled = _taken_for_real(moment, update.scores)
        return f"D scores G's points, and is fooled by {fooled} of the {moment.settings.batch:,}."
    return f"D scores G's points {short(update.scores.mean())} on average."


def _taken_for_real(moment: Moment, scores: Array) -> str:
    """Return how many raw scores are above that of a point that is as likely real as generated."""
    return f"{(scores > moment.game.loss.even_score).sum():,}"


def _loss_of_d(moment: Moment, update: Update) -> str:
    """Return D's loss, beside the least that a constant D could have."""
    words = f"D pays for each point that it scores badly: {number(update.loss)}{_without_penalty(moment)}."
    guess = moment.game.d_equilibrium()
    return f"{words} Guessing would cost {number(guess)}." if math.isfinite(guess) else words


def _loss_of_g(moment: Moment, update: Update) -> str:
    """Return G's loss, beside what it would be against the best constant D."""
    words = f"G's loss comes from D's scores of its points. It is {number(update.loss)}"
    level = moment.game.g_equilibrium()
    if math.isfinite(level):
        return f"{words}, and would be {number(level)} if D could only guess."
    return f"{words}."


def _without_penalty(moment: Moment) -> str:
    return " before the penalty" if moment.game.has_penalty else ""


def _pulls_on_d(moment: Moment, update: Update) -> str:
    """Return the mean of −∂ℓ/∂t for each kind of point. Under some losses it can have either sign."""
    real, fake = -update.pulls.reshape(2, -1).mean(axis=1)
    return f"On average, real points {_pull(real)}, and G's points {_pull(fake)}."


def _pull(rise: float) -> str:
    if rise == 0:
        return "do not pull on D"
    return f"pull D {'up' if rise > 0 else 'down'} by {short(abs(rise), 2)}"


def _pulls_on_g(moment: Moment, update: Update) -> str:
    """Return what the arrows mean. Under some losses, a lower loss is not always at a higher score."""
    return (
        "Each arrow shows where a point would cost G less. "
        f"The gradient carries this back to G's {len(update.gradient):,} weights."
    )


def _step(moment: Moment, update: Update) -> str:
    """Return what the step did to the player's loss on this batch."""
    player = update.player
    if np.array_equal(update.before.weights, update.after.weights):
        return f"{player}'s step is too small to change any weight."
    before = update.loss
    after = _loss_after(moment, update)
    if number(before) == number(after):
        change = f"stays at {number(before)}"
    else:
        change = f"{'falls' if after < before else 'rises'} from {number(before)} to {number(after)}"
    if player == "D":
        return f"D takes one step. On this batch, its loss{_without_penalty(moment)} {change}."
    return f"G takes one step, and its points move. On this batch, its loss {change}."


def _loss_after(moment: Moment, update: Update) -> float:
    """Return the player's loss on the same batch, with its new weights and without penalties."""
    game = moment.game
    if update.real is None:
        return judge(game, moment.d, game.generator(moment.g, update.latent)).terms.mean()
    on_real = game.loss.phi(game.discriminator(moment.d, update.real))
    on_fake = game.loss.psi(game.discriminator(moment.d, update.fake))
    return -(on_real.value.mean() + on_fake.value.mean())
