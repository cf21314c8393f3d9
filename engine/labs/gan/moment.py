"""The two networks at one moment, which may lie between the phases of an iteration."""

from functools import cached_property
from itertools import islice

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Span
from estlab.engine.labs.gan.training import GanState, Trainer
from estlab.engine.numerics.gan import Update, judge

PHASES = ("Draw", "Score", "Loss", "Gradient", "Update")

_D_RANGES = {"cross_entropy": (0, 1), "least_squares": (0, 1), "exponential": (-3, 3), "hinge": (-1.5, 1.5)}
_HELD = 2000  # generated samples that the plots and their estimates use
_LONGEST_ARROW = 0.11  # of a plot's side


class Moment:
    """Takes and gives the data's units. It works in double precision, where no sound state overflows."""

    def __init__(self, trainer: Trainer, state: GanState, phases_done: int) -> None:
        self.trainer, self.state, self.data = trainer, state, trainer.data
        _, self.settings, self.game = trainer.stage(state.iteration)
        self.update: Update | None = None
        self.phase, self.update_number = "", 0
        g, d = state.g.weights, state.d.weights
        if phases_done:
            self.update_number, phase = divmod(phases_done - 1, len(PHASES))
            self.phase = PHASES[phase]
            updates = trainer.updates(state, trainer.noise(state.iteration))
            for number, update in enumerate(islice(updates, self.update_number + 1)):
                self.update = update
                if number < self.update_number or self.phase == "Update":
                    g, d = (update.after.weights, d) if update.real is None else (g, update.after.weights)
        self.g, self.d = g.astype(float), d.astype(float)

    @property
    def player(self) -> str:
        """Whose update is shown, if any."""
        return "" if self.update is None else "G" if self.update.real is None else "D"

    @property
    def is_exact(self) -> bool:
        """Tell whether z and the data both lie on a line. Only then is G's density known exactly."""
        return self.settings.latent_size == self.data.dimensions == 1

    @property
    def by_hand(self) -> bool:
        """Tell whether G and D are straight lines, with a batch so small that every number can be shown."""
        s = self.settings
        return s.batch <= 2 and self.is_exact and s.g_depth == s.d_depth == 0

    @cached_property
    def log(self) -> Array:
        return self.state.log.array()

    @cached_property
    def measures(self) -> Array:
        return self.trainer.measures(self.state)

    @cached_property
    def held_fake(self) -> Array:
        """G's samples, always for the same z."""
        return self.generate(self.data.held_latent[:, :_HELD])

    @cached_property
    def out_of_view(self) -> str:
        low, high = np.transpose(self.data.box)[..., None]
        outside = ((self.held_fake < low) | (self.held_fake > high)).any(axis=0).mean()
        return f"{outside:.0%} out of view" if outside >= 0.02 else ""

    @cached_property
    def d_map(self) -> Array:
        return self.d_on_grid(self.d)

    def d_on_grid(self, d: Array) -> Array:
        cells = np.array(np.meshgrid(*self.data.grid, indexing="ij"))
        return self.discriminate(cells.reshape(len(cells), -1), d).reshape(cells[0].shape)

    def taken_for_real(self, scores: Array) -> Array:
        """Tell which raw scores are above that of a point that is as likely real as generated."""
        return scores > np.nan_to_num(self.game.loss.even_score)

    def before_update_of(self, player: str) -> Array | None:
        """The player's old weights, if the phase shown has just changed them."""
        changed = self.update is not None and (self.player, self.phase) == (player, "Update")
        return self.update.before.weights if self.update and changed else None

    def generate(self, latent: Array, g: Array | None = None) -> Array:
        return self.trainer.generate(self.g if g is None else g.astype(float), latent)

    def discriminate(self, samples: Array, d: Array | None = None) -> Array:
        weights = self.d if d is None else d.astype(float)
        return self.game.loss.output(self.game.discriminator(weights, samples / self.data.scale)[0])

    def d_range(self, values: Array) -> Span:
        """Only differences of D matter under the Wasserstein loss, so it has no range of its own."""
        loss = self.game.loss
        if self.settings.loss == "typed" and loss.omega:
            near, far = np.sort(np.abs(loss.omega(np.exp([-3.0, 3.0])) - loss.even_score))
            if (reach := float(min(3 * near, far))) > 1e-4:
                return loss.even_score - reach, loss.even_score + reach
        low, high = float(values.min()), float(values.max())
        pad = 0.0 if high - low > 1e-6 * max(1, abs(high)) else max(0.5, 1e-3 * abs(high))
        return _D_RANGES.get(self.settings.loss, (low - pad, high + pad))

    def optimal_d(self, generated: Array) -> Array | None:
        """Give the best D against this density on the grid. It is NaN where there is hardly any mass."""
        if self.game.loss.omega is None:
            return None
        data = self.data
        real = data.law.density(data.grid[0]) if self.is_exact else data.estimated_real_density
        tiny = 1e-3 * real.max()
        optimal = self.game.loss.omega((generated + 1e-3 * tiny) / (real + 1e-3 * tiny))
        return np.where(real + generated > tiny, optimal, np.nan)

    def descent(self, samples: Array) -> Array:
        """Give minus the gradient of G's loss by each sample, shortened to fit the plot."""
        gradient = np.nan_to_num(judge(self.game, self.d, samples / self.data.scale)[3]).clip(-1e100, 1e100)
        length = np.sqrt((gradient**2).sum(axis=0))
        return -gradient * _LONGEST_ARROW * self.data.side / (length + 0.5)
