"""The methods that learn from a set's training pictures: all but the search over z."""

from functools import partial

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property, large_cache
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.data_file import DataFile
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.lab_common.picture_sets import PictureSet, diffusion_of, picture_set
from estlab.engine.labs.restore.degradations import Degradation, Linear, Quantizer
from estlab.engine.labs.restore.diffusion_rule import DiffusionRule
from estlab.engine.labs.restore.linear_restoration import LEADING, CodePairs, Estimate, GaussianRule, codes_of
from estlab.engine.labs.restore.mixture import FEWEST_MEMBERS, PictureMixture, groups_of, suitable_components
from estlab.engine.labs.restore.mixture_rule import MixtureRule
from estlab.engine.labs.restore.pair_network import PairNetwork
from estlab.engine.labs.restore.quantized_rule import QuantizedRule
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.labs.restore.streams import Stream
from estlab.engine.numerics.picture_space import Space, as_rows, in_blocks, with_channels
from estlab.engine.numerics.sampling import stream


def training_set(dataset: str | DataFile, count: int | None) -> PictureSet:
    """Give the set with only its first `count` training pictures, or with None the whole set."""
    whole = picture_set(dataset)
    if count is None or count >= len(whole.training):
        return whole
    return _first_pictures(dataset, count)


@large_cache(6)
def _first_pictures(dataset: str | DataFile, count: int) -> PictureSet:
    whole = picture_set(dataset)
    training = whole.training[:count]
    return PictureSet(training, whole.held_out, Space.fitted(training))


def _leading_codes(pictures: PictureSet) -> tuple[Array, Array]:
    """Give the training pictures' codes that the mixture models, and the sd that each was divided by."""
    variances = pictures.space.variances
    sds = np.sqrt(variances[variances > 0][:LEADING])
    return codes_of(pictures.space, pictures.training, len(sds)), sds


def default_groups(dataset: str) -> Array:
    """Give the groups of a built-in set's default mixture. They ship, since finding them is most of a fit."""
    codes, sds = _leading_codes(picture_set(dataset))
    return groups_of(codes, sds, suitable_components(len(codes)), stream(0))


@large_cache(8)
def _mixture(dataset: str | DataFile, training: int | None, components: int) -> PictureMixture:
    """Give the set's mixture. It does not depend on the seed, just as the built-in generators do not."""
    codes, sds = _leading_codes(training_set(dataset, training))
    is_default = isinstance(dataset, str) and training is None and components == 0
    components = min(components or suitable_components(len(codes)), len(codes) // FEWEST_MEMBERS)
    if is_default:
        groups = bundled_arrays("groups")[str(dataset)]
    else:
        groups = groups_of(codes, sds, components, stream(0))
    return PictureMixture.fitted(codes, sds, groups, components)


@large_cache(2)
def _training_codes(pictures: PictureSet) -> Array:
    return codes_of(pictures.space, pictures.training)


def default_leverages(dataset: str) -> dict[str, Array]:
    """Give a built-in set's leverages for each number of bits in the default sweep, under "SET-BITS".

    They ship, since finding them is a third of the wait for the first de-quantization.
    """
    pictures = picture_set(dataset)
    return {
        f"{dataset}-{bits}": QuantizedRule(pictures.training, pictures.space, Quantizer(bits)).leverages()
        for bits in RestoreSettings().bits_sweep
    }


@large_cache(2)
def _quantized_rule(dataset: str | DataFile, training: int | None, bits: int) -> QuantizedRule:
    pictures = training_set(dataset, training)
    is_built_in = isinstance(dataset, str) and pictures is picture_set(dataset)
    leverages = bundled_arrays("leverages").get(f"{dataset}-{bits}") if is_built_in else None
    return QuantizedRule(pictures.training, pictures.space, Quantizer(bits), leverages)


class Learners:
    """The methods of one problem. All but the linear rule are set up when they are first used."""

    def __init__(
        self,
        s: RestoreSettings,
        training: int | None,
        channels: int,
        true: Degradation,
        told: Degradation,
    ) -> None:
        """`training` is as in `training_set`. `told` is the F that the methods take for the true one."""
        self._settings = s
        self._training = training
        self._sets = [training_set(dataset, training) for dataset in s.datasets]
        self._channels = channels
        self._true = true
        self._told = told
        spaces = [pictures.space.with_channels(channels) for pictures in self._sets]
        self._mean = np.concatenate([space.mean for space in spaces])
        self.linear: GaussianRule | QuantizedRule
        if isinstance(told, Linear):
            self.linear = GaussianRule(spaces, told, s.told_noise)
        else:
            self.linear = _quantized_rule(s.dataset, training, s.bits)

    def estimates(self, method: str, y: Array, linear: Estimate) -> dict[str, Array]:
        """Give the pictures of "lmmse", "mixture" or "diffusion", and those that come with them, by name.

        Each is (len(y), pixels). `linear` is the linear rule's estimate from y.
        """
        if method == "mixture":
            pictures = self._by_mixture(linear)
        elif method == "diffusion":
            pictures = self._by_diffusion(linear)
        else:
            pictures = {"naive": self._true.naive(y, self._mean), "lmmse": linear.pictures}
        return {name: rows.astype(np.float32) for name, rows in pictures.items()}

    @cached_property
    def _mixture_rules(self) -> list[MixtureRule]:
        """Give a rule for each picture in x. Each takes the other picture, if there is one, as Gaussian."""
        rules = []
        first_code = 0
        for dataset, pictures in zip(self._settings.datasets, self._sets, strict=True):
            mixture = _mixture(dataset, self._training, self._settings.components)
            rules.append(MixtureRule(self.linear, mixture, first_code))
            first_code += len(pictures.space.basis)
        return rules

    def _by_mixture(self, linear: Estimate) -> dict[str, Array]:
        """Give the mixture's estimates by method, each as (pictures, pixels)."""
        if not self._settings.has_posterior:
            return {"mixture": self._approximate_mean(linear)}
        (rule,) = self._mixture_rules
        posterior = rule.posterior(linear)
        return {
            "mixture": rule.mean(posterior),
            "mixture_map": rule.likeliest(posterior),
            "mixture_draw": self.draws(
                linear, len(linear.codes), stream(self._settings.seed, Stream.POSTERIOR_DRAWS)
            ),
        }

    def _approximate_mean(self, linear: Estimate) -> Array:
        """Give each picture in x as its own rule estimates it."""
        parts = []
        for part, rule in enumerate(self._mixture_rules):
            whole = rule.mean(rule.posterior(linear))
            parts.append(np.hsplit(whole, len(self._sets))[part])
        return np.hstack(parts)

    def draws(self, linear: Estimate, count: int, rng: Generator) -> Array:
        """Give (count, pixels) from the mixture's posterior: all for one picture, or one for each picture."""
        assert isinstance(self.linear, GaussianRule)
        (rule,) = self._mixture_rules
        return rule.drawn(rule.posterior(linear), self.linear.drawn_errors(count, rng), rng)

    @cached_property
    def diffusion(self) -> DiffusionRule:
        """Give the rule whose prior is a diffusion model. Only the first picture's can be the user's own."""
        s = self._settings
        priors = [diffusion_of(s.diffusion_file, s.dataset)]
        priors += [diffusion_of("", partner) for partner in s.datasets[1:]]
        return DiffusionRule(self.linear, priors, [pictures.space for pictures in self._sets])

    def _by_diffusion(self, linear: Estimate) -> dict[str, Array]:
        """Give the mean of the diffusion model's runs and the first of them, each as (pictures, pixels)."""
        ends = self.diffusion.ends(linear, stream(self._settings.seed, Stream.DIFFUSION_NOISE))
        return {
            "diffusion": self.diffusion.pictures(linear, ends.mean(axis=1)),
            "diffusion_run": self.diffusion.pictures(linear, ends[:, 0]),
        }

    @cached_property
    def network(self) -> PairNetwork:
        s = self._settings
        return PairNetwork(
            self.linear, self._pairs(), s.network_steps, partial(stream, s.seed, Stream.NETWORK)
        )

    def _pairs(self) -> CodePairs:
        """Give the network's pairs, for which each training picture is degraded once."""
        if isinstance(self.linear, QuantizedRule):
            return self.linear.left_out
        s = self._settings
        degrade = self._true if s.pairs == "true" else self._told
        noise_sd = s.noise if s.pairs == "true" else s.told_noise
        rng = stream(s.seed, Stream.PAIR_NOISE)
        numbers = np.arange(len(self._sets[0].training))
        estimated = []
        for some in in_blocks(numbers):
            raise_if_cancelled()
            clean = degrade(self._training_rows(some))
            y = clean + noise_sd * rng.standard_normal(clean.shape, np.float32)
            estimated.append(self.linear.codes(y))
        true = [_training_codes(pictures).take(numbers, axis=0, mode="wrap") for pictures in self._sets]
        return CodePairs(np.concatenate(estimated), np.hstack(true))

    def _training_rows(self, numbers: Array) -> Array:
        """Give x for the training pictures with these numbers. A set that has too few starts again."""
        parts = [as_rows(pictures.training.take(numbers, axis=0, mode="wrap")) for pictures in self._sets]
        return np.hstack([with_channels(part, self._channels) for part in parts])
