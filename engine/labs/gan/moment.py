"""The two networks at one moment, which may lie between the phases of an iteration."""

from itertools import islice

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.charts import Span
from estlab.engine.lab_common.points.latent import pushed_density
from estlab.engine.lab_common.points.measures import Quality
from estlab.engine.labs.gan.loss_design import design
from estlab.engine.labs.gan.training import GanState, Trainer
from estlab.engine.labs.gan.typed_loss import is_mirrored
from estlab.engine.numerics.gan import Player, Update

PHASES = ("Draw", "Score", "Loss", "Gradient", "Update")

_PLOTTED_SAMPLES = 2000
_LARGEST_BATCH_BY_HAND = 2
_Z_POINTS = 801  # G's exact density is worked out on a grid of z with this many points.

# A density below _EMPTY of the real one's peak has too few samples for D to learn from.
_EMPTY = 1e-3
_LEAST_DENSITY = 1e-6  # This share of that peak is added to both densities, to keep their ratio finite.

_D_RANGES = {"cross_entropy": (0, 1), "least_squares": (0, 1), "exponential": (-3, 3), "hinge": (-1.5, 1.5)}
_TYPED_RANGE_RATIOS = np.exp([-3.0, 3.0])  # For the exponential loss, these give its range above.
_MOST_LOPSIDED = 3  # A typed loss's range reaches at most this many times its nearer end.
_LEAST_TYPED_REACH = 1e-4
_FLAT = 1e-6  # D counts as constant if it varies by less than this share of its size.


class Moment:
    """Its methods take and return the data's units, in double precision, where no sound state overflows.

    At rest, `update` is None and `phase` is empty. Otherwise the iteration is replayed up to that phase.
    """

    def __init__(self, trainer: Trainer, state: GanState, phases_done: int) -> None:
        self.trainer = trainer
        self.state = state
        self.data = trainer.data
        self.region = trainer.region
        self.latent = trainer.latent
        _, self.settings, self.game = trainer.period(state.iteration)

        self.update: Update | None = None
        self.update_number = 0  # The updates of an iteration are counted from 0.
        self.phase = ""
        weights = {"G": state.g.weights, "D": state.d.weights}
        if phases_done:
            self.update_number, phase_number = divmod(phases_done - 1, len(PHASES))
            self.phase = PHASES[phase_number]
            replayed = trainer.updates(state, trainer.noise(state.iteration))
            updates = list(islice(replayed, self.update_number + 1))
            self.update = updates[-1]
            finished = updates if self.phase == "Update" else updates[:-1]
            for update in finished:
                weights[update.player] = update.after.weights
        self.g = weights["G"].astype(float)
        self.d = weights["D"].astype(float)

    def has_reached(self, phase: str) -> bool:
        """Tell whether an update is shown, at this phase or a later one."""
        return self.update is not None and PHASES.index(self.phase) >= PHASES.index(phase)

    def weights_before_step(self, player: Player) -> Array | None:
        """Return the player's old weights, if the phase shown is the one that changes them."""
        if self.update is not None and self.update.player == player and self.phase == "Update":
            return self.update.before.weights
        return None

    @property
    def on_line(self) -> bool:
        """Whether the data lie on a line, and not in the plane."""
        return self.data.dimensions == 1

    @property
    def is_exact(self) -> bool:
        """Whether z and the data both lie on a line. Only then is G's density known exactly."""
        return self.on_line and self.latent.size == 1

    @property
    def by_hand(self) -> bool:
        """Whether G and D have two weights each, and a batch so small that every number can be shown."""
        has_four_weights = self.is_exact and self.game.generator.size == self.game.discriminator.size == 2
        return has_four_weights and self.settings.batch <= _LARGEST_BATCH_BY_HAND

    @property
    def is_mirrored(self) -> bool:
        """Whether the loss is typed, and its formulas are given −D. See `typed_loss`."""
        return self.settings.loss == "typed" and is_mirrored(self.settings.phi, self.settings.psi)

    @property
    def has_threshold(self) -> bool:
        """Whether a score above the loss's even score means that D takes a point for real.

        Under the Wasserstein loss only differences of scores matter, and a flawed loss gives them no meaning.
        """
        loss = self.game.loss
        if self.settings.loss == "typed":
            return not design(loss.phi, loss.psi).flaw
        return not loss.needs_lipschitz

    @cached_property
    def log(self) -> Array:
        """A row of LOG for each iteration so far."""
        return self.state.log.array()

    @cached_property
    def quality(self) -> Quality:
        """The measures of the averaged G, at the start of this iteration."""
        return self.trainer.quality(self.state.average)

    def generate(self, latent: Array, g: Array | None = None) -> Array:
        """Return G(z) for each column of `latent`, with the weights of this moment or with `g`."""
        weights = self.g if g is None else g.astype(float)
        return self.trainer.generate(weights, latent)

    @cached_property
    def held_fake(self) -> Array:
        """G's samples, always for the same z."""
        return self.generate(self.data.held_noise[:, :_PLOTTED_SAMPLES])

    def bent_grid(self, points: int = 120) -> Array:
        """Return what G makes of the straight lines of `LatentLaw.grid`."""
        grid = self.latent.grid(points)
        is_gap = np.isnan(grid[0])
        return np.where(is_gap, np.nan, self.generate(np.nan_to_num(grid)))

    def density_of(self, g: Array) -> Array:
        """Return the density in the region's cells of the G with these weights. It is exact if it can be."""
        if not self.is_exact:
            return self.region.estimated_density(self.generate(self.data.held_noise, g))
        z = np.linspace(-1, 1, _Z_POINTS) * self.latent.full_reach
        (values,) = self.generate(z[None], g)
        (cells,) = self.region.grid_shape
        edges = np.linspace(*self.region.across, cells + 1)
        return pushed_density(values, np.diff(self.latent.below(z)), edges)

    @cached_property
    def generated_density(self) -> Array:
        """The density of this moment's G in the region's cells."""
        if self.on_line:
            return self.density_of(self.g)
        return self.region.estimated_density(self.held_fake)  # These are at hand, so a frame costs less.

    @cached_property
    def real_density(self) -> Array:
        """The exact density of data on a line, in the region's cells."""
        (x,) = self.region.grid
        return self.data.law.density(x)

    def discriminate(self, samples: Array, d: Array | None = None) -> Array:
        """Return D at each sample, with the weights of this moment or with `d`."""
        weights = self.d if d is None else d.astype(float)
        (scores,) = self.game.discriminator(weights, samples / self.data.scale)
        return self.game.loss.output(scores)

    def d_on_grid(self, d: Array) -> Array:
        """Return the D with these weights in each of the region's cells."""
        return self.discriminate(self.region.grid_points, d).reshape(self.region.grid_shape)

    @cached_property
    def d_map(self) -> Array:
        """This moment's D in each of the region's cells."""
        return self.d_on_grid(self.d)

    @cached_property
    def optimal_d(self) -> Array | None:
        """The best D against this G in each cell, if the loss has one, with NaN where samples are rare.

        An estimated density of G is set against the real one blurred alike, so a perfect G gives a flat D.
        """
        omega = self.game.loss.omega
        if omega is None:
            return None
        real = self.real_density if self.is_exact else self.region.estimated_real_density
        generated = self.generated_density
        least = _LEAST_DENSITY * real.max()
        optimal = omega((generated + least) / (real + least))
        return np.where(real + generated > _EMPTY * real.max(), optimal, np.nan)

    def d_range(self, values: Array) -> Span:
        """Return the range in which to plot D: the loss's own, or else that of these values of D."""
        if self.settings.loss in _D_RANGES:
            return _D_RANGES[self.settings.loss]
        loss = self.game.loss
        if loss.omega is not None:
            near, far = np.sort(np.abs(loss.omega(_TYPED_RANGE_RATIOS) - loss.even_score))
            reach = float(min(_MOST_LOPSIDED * near, far))
            if reach > _LEAST_TYPED_REACH:
                return loss.even_score - reach, loss.even_score + reach
        low = float(values.min())
        high = float(values.max())
        if high - low > _FLAT * max(1, abs(high)):
            return low, high
        pad = max(0.5, 1e-3 * abs(high))  # Any range will do for a constant, if it is wider than rounding.
        return low - pad, high + pad
