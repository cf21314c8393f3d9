"""What is happening, in words: a sentence for each phase, and between phases how well G has learned."""

import math

import numpy as np

from estlab.engine.core.charts import Panel, Story, plain_panel, short
from estlab.engine.core.wording import counted, fixed
from estlab.engine.labs.gan.equations import equations, number
from estlab.engine.labs.gan.moment import PHASES, Moment
from estlab.engine.labs.gan.training import LOG
from estlab.engine.numerics.gan import Update, judge

_THIN = 0.75  # of the spread of real data
_RECENT = 20  # iterations


def story_panel(moment: Moment) -> Panel:
    s, done, update = moment.settings, moment.state.iteration, moment.update
    if update is None:
        title = f"After {counted(done, 'iteration')}"
        sentence = (
            verdict(moment) if done else "G turns noise into points, and must learn to make them look real."
        )
    else:
        count, before = (s.d_steps, 0) if moment.player == "D" else (s.g_steps, s.d_steps)
        title = f"Iteration {done + 1:,}: {moment.player} learns"
        title += f", {moment.update_number - before + 1} of {count}" * (count > 1)
        sentence = (_of_d if moment.player == "D" else _of_g)(moment, update)
    return plain_panel("story", title, Story(sentence, PHASES, moment.phase, equations(moment)))


def _of_d(moment: Moment, update: Update) -> str:
    count, loss = moment.settings.batch, moment.game.loss
    points = "point" if count == 1 else "points"
    match moment.phase:
        case "Draw":
            return f"We draw {count} real {points}, and G turns noise z into {count} generated {points}."
        case "Score" if loss.needs_lipschitz:
            gap = update.scores[:count].mean() - update.scores[count:].mean()
            return (
                f"On average, D scores real points {short(abs(gap))} {'above' if gap > 0 else 'below'} G's."
            )
        case "Score":
            real, fake = moment.taken_for_real(update.scores).reshape(2, -1).sum(axis=1)
            return f"D believes {real} of the {count} real {points}, and is fooled by {fake} of G's {count}."
        case "Loss":
            guess = moment.game.d_equilibrium()
            beside = f" Guessing would cost {number(guess)}." if math.isfinite(guess) else ""
            return f"D pays for each point that it scores badly: {number(update.loss)} in all.{beside}"
        case "Gradient":
            up, down = np.abs(update.pulls).reshape(2, -1).mean(axis=1)
            return (
                f"Real points pull D up by {short(up, 2)} on average. G's push it down by {short(down, 2)}."
            )
    assert update.real is not None
    on_real, on_fake = (moment.game.discriminator(moment.d, x)[0] for x in (update.real, update.fake))
    after = -(loss.phi(on_real)[0].mean() + loss.psi(on_fake)[0].mean())
    return f"D takes one step, and G stands still. {_change('D', update.loss, after)}"


def _of_g(moment: Moment, update: Update) -> str:
    count, game = moment.settings.batch, moment.game
    match moment.phase:
        case "Draw":
            points = "point" if count == 1 else "points"
            return f"Now G learns. It turns fresh noise into {count} {points}, and never sees a real one."
        case "Score" if game.loss.needs_lipschitz:
            return f"D scores G's points {short(update.scores.mean())} on average. G wants higher scores."
        case "Score":
            fooled = moment.taken_for_real(update.scores).sum()
            return f"D scores G's points, and is fooled by {fooled} of the {count}. G wants all to pass."
        case "Loss":
            level = game.g_equilibrium()
            guess = f", and {number(level)} if D could only guess" if math.isfinite(level) else ""
            return f"G pays for each point that D sees through. Its loss is {number(update.loss)}{guess}."
        case "Gradient":
            return (
                "Each arrow points to a higher score from D. "
                f"The gradient carries this back to G's {len(update.gradient):,} weights."
            )
    after = judge(game, moment.d, game.generator(moment.g, update.latent))[1].mean()
    return f"G takes one step, and its points move. {_change('G', update.loss, after)}"


def _change(player: str, before: float, after: float) -> str:
    old, new = number(before), number(after)
    went = (
        f"stays at {old}" if old == new else f"{'falls' if after < before else 'rises'} from {old} to {new}"
    )
    return f"On this batch, {player}'s loss {went}."


def verdict(moment: Moment) -> str:
    """Say how well G has learned, from the measures of this moment."""
    data, (_, distance, covered, good, spread) = moment.data, moment.measures[-1, :5]
    if not data.has_modes:
        if distance <= data.floors.max():
            return "G's points are as close to the real ones as two sets of real points are to each other."
        times = short(distance / data.floor, 2)
        return f"G's points are {times} times as far from the real ones as two sets of real points are apart."
    count = data.law.centres.shape[1]
    missing = count - int(covered)
    found = f"{missing} of {count} modes {'is' if missing == 1 else 'are'} missing."
    words = f"{found if missing else f'All {count} modes are found.'} {good:.0%} of G's points lie on a mode."
    if spread < _THIN * data.real_spread:
        words += f" The modes are too thin: {spread:.0%} of their true width."
    return words


def convergence(moment: Moment) -> str:
    """Give the verdict on G, and how far apart D's recent scores of real and generated points are."""
    recent = moment.log[-_RECENT:, [LOG.index("d_real"), LOG.index("d_generated")]]
    if not (len(recent) and np.isfinite(recent).all()):
        return verdict(moment)
    real, fake = (fixed(mean, 2) for mean in recent.mean(axis=0))
    return f"{verdict(moment)} On average, D scores real points {real} and G's {fake}."
