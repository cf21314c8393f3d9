"""A Gaussian mixture as the prior of a picture's leading codes, and its posterior.

Component k is N(m_k, W_kᵀW_k + D), with a few rows in W_k and one diagonal D for all. The other codes
stay standard normal. So one component gives the Gaussian of the LMMSE rule.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.restore.linear_restoration import Estimate, LinearRule

FEWEST_MEMBERS = 5  # pictures for each component, on average

_RANK = 80
_GROUPING_SIZE, _GROUPING_RANK = 96, 16  # Smaller components are enough to sort the pictures into groups.
_MEANS_ROUNDS, _EM_ROUNDS = 8, 3
_SHAKY_MEMBERS = 12  # With so few pictures, a component keeps nothing of their own covariance.


def suitable_components(pictures: int) -> int:
    return round(pictures**0.5 / 3)


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Array  # (components,)
    means: Array  # (components, size)
    roots: Array  # W: (components, rank, size)
    shared: Array  # the diagonal of D

    @classmethod
    def of_groups(cls, points: Array, groups: Array, rank: int) -> Self:
        """Give each group its mean and its leading directions. D is the variance that these leave."""
        labels, counts = np.unique(groups, return_counts=True)
        rank = min(rank, points.shape[1])
        means, roots, left = [], [], np.zeros(points.shape[1])
        for label in labels:
            raise_if_cancelled()
            members = points[groups == label]
            means.append(members.mean(axis=0))
            spread = (members - means[-1]).T @ (members - means[-1]) / len(members)
            values, vectors = np.linalg.eigh(spread)
            roots.append((vectors * np.sqrt(values.clip(0)))[:, -rank:].T)
            left += (np.diag(spread) - (roots[-1] ** 2).sum(axis=0)) * len(members) / len(points)
        return cls(counts / len(points), np.array(means), np.array(roots), left.clip(0))

    @classmethod
    def fitted(cls, codes: Array, sds: Array, components: int, rng: Generator) -> Self:
        """Group by k-means and then by hard EM. Distances are those between the pictures themselves."""
        points = codes * sds.astype(float)
        few = points[:, :_GROUPING_SIZE]
        means = few[rng.choice(len(few), components, replace=False)]
        for _ in range(_MEANS_ROUNDS):
            groups = (np.vecdot(means, means) - 2 * few @ means.T).argmin(axis=1)
            means = np.array([few[groups == label].mean(axis=0) for label in np.unique(groups)])
        for _ in range(_EM_ROUNDS):
            groups = cls.of_groups(few, groups, _GROUPING_RANK)._likeliest(few, 0.01 * few.var(axis=0))
        found = cls.of_groups(points, groups, _RANK)
        if len(found.weights) == 1:
            return cls(found.weights, np.zeros((1, len(sds))), np.zeros((1, 1, len(sds))), np.ones(len(sds)))
        # The fewer pictures a component has, the more of its covariance is the whole set's.
        lent = min(1.0, 0.002 + (_SHAKY_MEMBERS * components / len(points)) ** 2)
        roots, shared = found.roots / sds * (1 - lent) ** 0.5, found.shared / sds**2 * (1 - lent) + lent
        return cls(found.weights, found.means / sds, roots, shared)

    def _likeliest(self, points: Array, floor: Array) -> Array:
        scale, costs = (self.shared + floor + 1e-12) ** -0.5, []
        for weight, mean, root in zip(self.weights, self.means, self.roots * scale, strict=True):
            apart, factor = (points - mean) * scale, np.linalg.cholesky(np.eye(len(root)) + root @ root.T)
            along = apart @ np.linalg.solve(factor, root).T
            volume = 2 * np.log(np.diag(factor)).sum()
            costs.append(np.vecdot(apart, apart) - np.vecdot(along, along) + volume - 2 * np.log(weight))
        return np.argmin(costs, axis=0)


class Posterior(NamedTuple):
    """It is a mixture again. All its codes are the leading ones."""

    linear: Estimate
    chances: Array  # (pictures, components)
    pull: Array  # Tb: (pictures, size)
    own_means: Array  # (components, pictures, size), without the part that the components share


class MixtureRule:
    """Turns a linear rule's estimate into the mixture's posterior. For a linear F, this is exact.

    The estimate û and its error covariance E say all that y does about the codes u: as a function of u,
    p(y | u) ∝ exp(bᵀu − uᵀGu/2), with G = E⁻¹ − I and b = E⁻¹û.
    """

    def __init__(self, rule: LinearRule, mixture: Mixture, first: int = 0) -> None:
        """The mixture is the prior of the codes from `first` on."""
        self._rule, self._mixture = rule, mixture
        roots, size = mixture.roots, len(mixture.shared)
        self._some = np.s_[first : first + size]
        error = rule.error(self._some)
        self._precision = np.linalg.inv(error[self._some])
        self._carry = self._precision @ error.T  # how all the codes follow the leading ones
        told = self._precision - np.eye(size)  # G
        # The part that the components share is integrated out once. That leaves M for G, and Tb for b.
        self._through = np.linalg.inv(np.eye(size) + told * mixture.shared)
        self._told = self._through @ told
        self._seen = roots @ self._told
        inner = np.eye(roots.shape[1]) + self._seen @ roots.mT
        self._spreads = np.linalg.inv(np.linalg.cholesky(inner))  # of the weights on each W_k's rows
        narrowing = np.linalg.slogdet(inner)[1]
        squares = np.vecdot(mixture.means @ self._told, mixture.means)
        self._log_odds = np.log(mixture.weights) - (narrowing + squares) / 2

    def posterior(self, linear: Estimate) -> Posterior:
        mixture, pull = self._mixture, linear.codes[:, self._some] @ self._precision @ self._through.T
        white = self._spreads @ (mixture.roots @ pull.T - self._seen @ mixture.means[..., None])
        log_odds = self._log_odds + pull @ mixture.means.T + (white**2).sum(axis=1).T / 2
        own_means = mixture.means[:, None] + white.mT @ self._spreads @ mixture.roots
        return Posterior(linear, softmax(log_odds, axis=1), pull, own_means)

    def _with_shared(self, posterior: Posterior, own: Array) -> Array:
        """The shared part is linear in the own one, so it is added after choosing or averaging components."""
        return own + (posterior.pull - own @ self._told) * self._mixture.shared

    def _means(self, posterior: Posterior, chosen: Array) -> Array:
        """Give the mean of each picture's chosen component."""
        pictures = np.arange(len(chosen)) % len(posterior.chances)
        return self._with_shared(posterior, posterior.own_means[chosen, pictures])

    def _pictures(self, linear: Estimate, codes: Array) -> Array:
        return linear.pictures + self._rule.shift((codes - linear.codes[:, self._some]) @ self._carry)

    def mean(self, posterior: Posterior) -> Array:
        """Give the MMSE estimate."""
        own = np.einsum("nk,kns->ns", posterior.chances, posterior.own_means)
        return self._pictures(posterior.linear, self._with_shared(posterior, own))

    def likeliest(self, posterior: Posterior) -> Array:
        """Give the peak of the likeliest component.

        The tallest peak is a worse guess: in so many dimensions it belongs to a narrow, unlikely component.
        """
        return self._pictures(posterior.linear, self._means(posterior, posterior.chances.argmax(axis=1)))

    def drawn(self, posterior: Posterior, errors: Estimate, rng: Generator) -> Array:
        """Give a draw for each row of `errors`, which are drawn from the linear rule's own posterior.

        The posterior is of as many pictures, or of one. Only the errors' leading codes are replaced.
        """
        mixture, count = self._mixture, len(errors.codes)
        chosen = (posterior.chances.cumsum(axis=1)[:, :-1] < rng.random((count, 1))).sum(axis=1)
        normals = rng.standard_normal((count, 1, mixture.roots.shape[1]))
        own = (normals @ self._spreads[chosen] @ mixture.roots[chosen])[:, 0] @ self._through
        values, vectors = np.linalg.eigh(mixture.shared[:, None] * self._through)
        shared = rng.standard_normal(own.shape) @ (vectors * np.sqrt(values.clip(0))).T
        codes = self._means(posterior, chosen) + own + shared
        return errors.pictures + self._pictures(posterior.linear, codes - errors.codes[:, self._some])
