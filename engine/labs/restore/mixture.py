"""A Gaussian mixture as the prior of a picture's leading codes, and its fit to the training pictures.

Component k is N(mₖ, Wₖᵀ·Wₖ + D), with a few rows in Wₖ and one diagonal D for all: a mixture of factor
analysers. The other codes stay standard normal. So one component gives the Gaussian of the LMMSE rule.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.parallel import in_parallel

FEWEST_MEMBERS = 5  # On average, a component must have this many pictures.

_RANK = 80  # Each Wₖ has this many rows.
# Fewer codes and rows are enough to sort the pictures into groups.
_GROUPING_SIZE = 96
_GROUPING_RANK = 16
_GROUPING_FLOOR = 0.01  # While grouping, this share of the whole set's variance is added to D.
_MEANS_ROUNDS = 8
_EM_ROUNDS = 3
_SHAKY_MEMBERS = 12  # With so few pictures, a component keeps nothing of their own covariance.
_LEAST_LENT = 0.002  # With any number, this share of its covariance is the whole set's.


def suitable_components(pictures: int) -> int:
    """Give the default number of components, √n/3 for n training pictures."""
    return round(pictures**0.5 / 3)


class _Group(NamedTuple):
    mean: Array  # (size,)
    root: Array  # (rank, size): its leading directions, each times its sd
    left: Array  # (size,): the variance that they leave


def _fit_group(members: Array, rank: int) -> _Group:
    """Give the mean and the leading principal components of points that are (count, size)."""
    mean = members.mean(axis=0)
    covariance = (members - mean).T @ (members - mean) / len(members)
    values, vectors = np.linalg.eigh(covariance)  # The largest are last.
    root = (vectors * np.sqrt(values.clip(0)))[:, -rank:].T
    return _Group(mean, root, np.diag(covariance) - (root**2).sum(axis=0))


@dataclass(frozen=True, eq=False)
class PictureMixture:
    weights: Array  # (components,): the probability of each
    means: Array  # m: (components, size)
    roots: Array  # W: (components, rank, size)
    shared: Array  # (size,): the diagonal of D

    @classmethod
    def fitted(cls, codes: Array, sds: Array, groups: Array, components: int) -> Self:
        """Give the mixture of codes that are (pictures, size), with a component for each of their groups.

        The fit is to the codes times their `sds`, so that distances are those between the pictures.
        `components` is the number of groups that was asked for, of which some may have lost every picture.
        """
        fit = cls.of_groups(codes * sds.astype(float), groups, _RANK)
        size = len(sds)
        if len(fit.weights) == 1:  # This is the whole set's Gaussian, N(0, I).
            return cls(fit.weights, np.zeros((1, size)), np.zeros((1, 1, size)), np.ones(size))
        # The fewer pictures a component has, the more of its covariance is lent by the whole set.
        lent = min(1.0, _LEAST_LENT + (_SHAKY_MEMBERS * components / len(codes)) ** 2)
        roots = fit.roots / sds * (1 - lent) ** 0.5
        shared = fit.shared / sds**2 * (1 - lent) + lent
        return cls(fit.weights, fit.means / sds, roots, shared)

    @classmethod
    def of_groups(cls, points: Array, groups: Array, rank: int) -> Self:
        """Give each group's mean and leading directions as a component. D is the variance that they leave."""
        labels, counts = np.unique(groups, return_counts=True)
        fits = list(in_parallel(lambda label: _fit_group(points[groups == label], rank), labels))
        left = np.zeros(points.shape[1])
        for fit, count in zip(fits, counts.tolist(), strict=True):
            left += fit.left * count / len(points)
        means = np.array([fit.mean for fit in fits])
        roots = np.array([fit.root for fit in fits])
        return cls(counts / len(points), means, roots, left.clip(0))

    def likeliest(self, points: Array, floor: Array) -> Array:
        """Give (points,): the likeliest component of each point, when `floor` is added to D.

        Scaled so that D is I, a component's covariance is I + Wᵀ·W. Woodbury's identity gives its inverse
        and its determinant from the small matrix I + W·Wᵀ.
        """
        scale = (self.shared + floor + 1e-12) ** -0.5
        costs = []  # −2·log(weight·density), less a constant
        for weight, mean, root in zip(self.weights, self.means, self.roots * scale, strict=True):
            apart = (points - mean) * scale
            factor = np.linalg.cholesky(np.eye(len(root)) + root @ root.T)
            along = apart @ np.linalg.solve(factor, root).T
            squared_distance = np.vecdot(apart, apart) - np.vecdot(along, along)
            log_determinant = 2 * np.log(np.diag(factor)).sum()
            costs.append(squared_distance + log_determinant - 2 * np.log(weight))
        return np.argmin(costs, axis=0)


def groups_of(codes: Array, sds: Array, components: int, rng: Generator) -> Array:
    """Give (pictures,): each picture's group, by k-means and then by hard EM.

    In a round of hard EM, a Gaussian is fitted to each group, and each picture moves to its likeliest one.
    """
    points = (codes * sds.astype(float))[:, :_GROUPING_SIZE]
    groups = _k_means(points, components, rng)
    floor = _GROUPING_FLOOR * points.var(axis=0)
    for _ in range(_EM_ROUNDS):
        groups = PictureMixture.of_groups(points, groups, _GROUPING_RANK).likeliest(points, floor)
    return groups


def _k_means(points: Array, count: int, rng: Generator) -> Array:
    """Give (points,): each point's group, by Lloyd's algorithm. A group that loses every point is dropped."""
    means = points[rng.choice(len(points), count, replace=False)]
    for _ in range(_MEANS_ROUNDS):
        # This is the squared distance without ‖point‖², which is the same for every mean.
        groups = (np.vecdot(means, means) - 2 * points @ means.T).argmin(axis=1)
        means = np.array([points[groups == label].mean(axis=0) for label in np.unique(groups)])
    return groups
