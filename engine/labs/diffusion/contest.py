"""How the diffusion model and the GAN score on the same data, and what each does better."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.wording import in_words
from estlab.engine.lab_common.points.measures import EXPORTED, JUDGED, NO_MODE, Judge, Quality, find_modes
from estlab.engine.labs.diffusion.moment import Moment

# A lead is named only if it is larger than chance would give between two equal generators.
_STANDARD_ERRORS = 3
_SPREAD_MARGIN = 0.1  # A mode's width has a standard error of about 0.03, and their median has less.
_UNEVEN_SD = 0.3  # With equal shares, the sd of `uneven` is about this over √(good samples).


class GeneratorScore(NamedTuple):
    """One generator's measures. Those of the modes are NaN if the data have none."""

    samples: Array  # (dimensions, EXPORTED)
    quality: Quality
    shares: Array  # (modes,), the share of the good samples that each mode has
    passes: float  # A sample takes so many passes through a network.

    @property
    def modes(self) -> float:
        """The number of modes that are found."""
        return math.nan if self.quality.modes is None else len(self.quality.modes.covered)

    @property
    def good(self) -> float:
        """The share of the samples that lie on a mode."""
        return math.nan if self.quality.modes is None else self.quality.modes.good

    @property
    def uneven(self) -> float:
        """The share of the good samples that would have to change their mode, to make all modes equal."""
        if not self.shares.any():
            return math.nan
        return float(np.abs(self.shares - 1 / len(self.shares)).sum() / 2)


def diffusion_score(moment: Moment) -> GeneratorScore:
    """Return the score of the sampler that the settings ask for."""
    sampler = moment.sampler
    return _score(moment, sampler.result, sampler.quality, moment.settings.sampling_steps)


def gan_score(moment: Moment) -> GeneratorScore | None:
    """Return the score of the rival GAN, if there is one."""
    rival = moment.trainer.rival
    if rival is None or moment.state.gan is None:
        return None
    generate = partial(rival.generate, moment.state.gan)
    return _score(moment, rival.judge.result(generate), rival.judge.quality(generate), 1)


def real_score(moment: Moment) -> GeneratorScore:
    """Return what real points score. Their distance is the mean of that between two real sets."""
    judge = moment.denoisers.judge
    real = moment.data.held_real
    quality = judge.glance(real[:, :JUDGED])._replace(distance=judge.floor)
    if quality.modes is not None:
        quality = quality._replace(widths=judge.real_widths)
    return _score(moment, real[:, -EXPORTED:], quality, math.nan)


def _score(moment: Moment, samples: Array, quality: Quality, passes: float) -> GeneratorScore:
    """Return the score of these samples, with each mode's share of the good ones."""
    law = moment.data.law
    shares = np.empty(0)
    if moment.data.has_modes:
        modes = find_modes(samples, law).of_sample
        counts = np.bincount(modes[modes != NO_MODE], minlength=law.components)
        shares = counts / max(counts.sum(), 1)
    return GeneratorScore(samples, quality, shares, passes)


def contest_answer(judge: Judge, diffusion: GeneratorScore, gan: GeneratorScore) -> str:
    """Return a sentence on what diffusion does clearly better, and one on what the GAN does."""
    diffusion_leads = _leads(judge, diffusion, gan)
    gan_leads = _leads(judge, gan, diffusion)
    if diffusion.passes > gan.passes:
        gan_leads.append(f"cheaper samples: one pass against {diffusion.passes}")
    sentences = [
        f"Diffusion has {in_words(diffusion_leads)}." if diffusion_leads else "Diffusion has no clear lead."
    ]
    if gan_leads:
        sentences.append(f"The GAN has {in_words(gan_leads)}.")
    return " ".join(sentences)


def _leads(judge: Judge, ours: GeneratorScore, theirs: GeneratorScore) -> list[str]:
    """Return the things in which one generator is clearly better than another. NaN is never a lead."""
    if ours.quality.modes is None:
        is_closer = theirs.quality.distance - ours.quality.distance > judge.floors.max()
        return ["samples that are closer to the data"] if is_closer else []

    good_error = math.sqrt((ours.good * (1 - ours.good) + theirs.good * (1 - theirs.good)) / JUDGED)
    real_spread = judge.real_widths.spread
    our_width_error = abs(ours.quality.widths.spread - real_spread)
    their_width_error = abs(theirs.quality.widths.spread - real_spread)
    uneven_error = _UNEVEN_SD * math.sqrt(sum(1 / max(score.good * EXPORTED, 1) for score in (ours, theirs)))
    is_ahead = {
        "more modes": ours.modes > theirs.modes,
        "more points on a mode": ours.good - theirs.good > _STANDARD_ERRORS * good_error,
        "more even shares": theirs.uneven - ours.uneven > _STANDARD_ERRORS * uneven_error,
        "truer widths": their_width_error - our_width_error > _SPREAD_MARGIN,
    }
    return [lead for lead, holds in is_ahead.items() if holds]
