"""The methods that learn from a set's training pictures: the linear rule, the mixture and the network."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.data_file import DataFile
from estlab.engine.lab_common.picture_sets import PictureSet, picture_set
from estlab.engine.labs.restore.degradations import Degradation, Linear, Quantizer
from estlab.engine.labs.restore.linear_restoration import (
    LEADING,
    Estimate,
    GaussianRule,
    QuantizedRule,
    codes_of,
)
from estlab.engine.labs.restore.mixture import FEWEST_MEMBERS, Mixture, MixtureRule, suitable_components
from estlab.engine.labs.restore.pair_network import PairNetwork
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.numerics.picture_space import Space, as_rows, with_channels
from estlab.engine.numerics.sampling import stream

_PAIR_STREAM, _NETWORK_STREAM = 3, 4


@large_cache(6)
def _first_pictures(dataset: str | DataFile, count: int) -> PictureSet:
    whole = picture_set(dataset)
    return PictureSet(whole.training[:count], whole.held_out, Space.fitted(whole.training[:count]))


def training_set(dataset: str | DataFile, count: int | None) -> PictureSet:
    whole = picture_set(dataset)
    return _first_pictures(dataset, count) if count and count < len(whole.training) else whole


@large_cache(8)
def _mixture(pictures: PictureSet, components: int) -> Mixture:
    """It does not depend on the seed, just as the built-in generators do not."""
    space, count = pictures.space, len(pictures.training)
    sds = np.sqrt(space.variances[space.variances > 0][:LEADING])
    components = min(components or suitable_components(count), count // FEWEST_MEMBERS)
    return Mixture.fitted(codes_of(space, pictures.training, len(sds)), sds, components, stream(0))


@large_cache(2)
def _training_codes(pictures: PictureSet) -> Array:
    return codes_of(pictures.space, pictures.training)


@large_cache(2)
def _quantized_rule(pictures: PictureSet, bits: int) -> QuantizedRule:
    return QuantizedRule(pictures.training, pictures.space, Quantizer(bits))


class Learners:
    def __init__(
        self,
        s: RestoreSettings,
        sets: Sequence[PictureSet],
        channels: int,
        true: Degradation,
        told: Degradation,
    ) -> None:
        self._settings, self._sets, self._channels = s, sets, channels
        self._source = (true, s.noise) if s.pairs == "true" else (told, s.told_noise)  # of the pairs
        spaces = [pictures.space.with_channels(channels) for pictures in sets]
        self.mean = np.concatenate([space.mean for space in spaces])
        self.linear = (
            GaussianRule(spaces, told, s.told_noise)
            if isinstance(told, Linear)
            else _quantized_rule(sets[0], s.bits)
        )

    @cached_property
    def _mixtures(self) -> list[MixtureRule]:
        """In a separation, each picture has its mixture while the other is taken as Gaussian."""
        firsts = 0, len(self._sets[0].space.basis)
        return [
            MixtureRule(self.linear, _mixture(pictures, self._settings.components), first)
            for pictures, first in zip(self._sets, firsts, strict=False)
        ]

    def by_mixture(self, linear: Estimate, rng: Generator) -> dict[str, Array]:
        if not self._settings.has_posterior:
            means = [rule.mean(rule.posterior(linear)) for rule in self._mixtures]
            return {"mixture": np.hstack([np.hsplit(mean, len(means))[n] for n, mean in enumerate(means)])}
        rule = self._mixtures[0]
        posterior = rule.posterior(linear)
        return {
            "mixture": rule.mean(posterior),
            "mixture_map": rule.likeliest(posterior),
            "mixture_draw": self.draws(linear, len(linear.codes), rng),
        }

    def draws(self, linear: Estimate, count: int, rng: Generator) -> Array:
        """Draw from the mixture's posterior: `count` times for one picture, or once for each of `count`."""
        assert isinstance(self.linear, GaussianRule)
        rule = self._mixtures[0]
        return rule.drawn(rule.posterior(linear), self.linear.drawn_errors(count, rng), rng)

    def _pairs(self) -> tuple[Array, Array]:
        """Degrade each training picture once, and give its estimated codes and its true ones."""
        if isinstance(self.linear, QuantizedRule):
            return self.linear.left_out
        (degrade, noise_sd), rng = self._source, stream(self._settings.seed, _PAIR_STREAM)
        numbers, estimated = np.arange(len(self._sets[0].training)), []
        for some in np.array_split(numbers, len(numbers) // 1000 + 1):
            raise_if_cancelled()
            parts = (as_rows(pictures.training.take(some, axis=0, mode="wrap")) for pictures in self._sets)
            y = degrade(np.hstack([with_channels(part, self._channels) for part in parts]))
            estimated.append(self.linear.codes(y + noise_sd * rng.standard_normal(y.shape, np.float32)))
        true = [_training_codes(pictures).take(numbers, axis=0, mode="wrap") for pictures in self._sets]
        return np.concatenate(estimated), np.hstack(true)

    @cached_property
    def network(self) -> PairNetwork:
        s = self._settings
        return PairNetwork(
            self.linear, *self._pairs(), s.network_steps, lambda n: stream(s.seed, _NETWORK_STREAM, n)
        )
