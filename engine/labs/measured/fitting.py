"""Fits every estimator to some rows, and scores it on others."""

from collections.abc import Callable

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.lab_common.estimators import LEARNERS, Pairs, Told, own_estimators
from estlab.engine.labs.measured.influence import Influence
from estlab.engine.labs.measured.rows import Rows, TrialRows
from estlab.engine.labs.measured.settings import MeasuredSettings
from estlab.engine.labs.measured.state import ExampleEstimates, FullFit
from estlab.engine.numerics.calibration import Calibration
from estlab.engine.numerics.sampling import stream, thinned

_MOST_SHOWN = 200  # The example keeps at most this many rows.
_FIT_STREAM = 1


class TableStudy:
    """The estimators that the settings choose, at work on the table's rows."""

    def __init__(self, settings: MeasuredSettings) -> None:
        self.settings = settings
        self.picked = settings.picked
        self.rows = Rows(settings)
        chosen = [learner for learner in LEARNERS if learner.key in settings.estimators]
        self.estimators = {estimator.key: estimator for estimator in chosen + own_estimators(settings.code)}

    def scores(self, trial: int) -> Array:
        """Return one trial's scores on its held-out rows, as (sizes, estimators)."""
        training, held_out = self.rows.split(trial)
        largest = self.rows.calibration(training)
        # Every size measures x from the first training row, so that is subtracted only once.
        offsets = self.rows.x[held_out]
        offsets -= largest.x[0]
        truth = self.rows.y[held_out]
        scores = []
        for data in largest.growing(self.rows.sizes):
            estimates = self._estimates(data, offsets, trial)
            scores.append([self.rows.score(found, truth) for found in estimates.values()])
        return np.array(scores)

    def example(self) -> ExampleEstimates:
        """Return the first trial's estimates at the current size, for a few of the rows that it never saw."""
        parts = self.rows.split(0)
        shown = self._shown_rows(parts)
        data = self.rows.calibration(parts.training[: self.settings.current_size])
        return ExampleEstimates(shown, self._estimates(data, self.rows.x[shown] - data.x[0], 0))

    def _shown_rows(self, parts: TrialRows) -> Array:
        """Return some held-out rows. If they are few, add groups that only larger sizes train on."""
        shown = thinned(parts.held_out, _MOST_SHOWN)
        if self.rows.series:
            return shown
        used, spare = np.split(parts.training, [self.settings.current_size])
        group = self.settings.chosen_split.groups.of_row
        unseen = spare[~np.isin(group[spare], group[used])]
        return np.concatenate([shown, unseen[: max(_MOST_SHOWN - len(parts.held_out), 0)]])

    def fit_to_all(self) -> FullFit:
        """Return the rules that all usable rows give, and what follows from them."""
        data = self.rows.calibration()
        coefficients = {}
        for key, estimator in self.estimators.items():
            if key == "discriminative":
                coefficients[key] = np.vstack(data.least_squares())
            elif not estimator.needs_pairs:
                coefficients[key] = np.vstack(data.in_own_units(self.weights(key, data)))
        influence = Influence(data)
        decisive_rows = tuple(influence.decisive_rows().tolist())
        return FullFit(coefficients, self._predictions(data), self._best_linear(influence), decisive_rows)

    def _predictions(self, data: Calibration) -> dict[str, Array]:
        """Return each estimator's estimates for `apply_to`, with NaN in each row that lacks a value."""
        new = self.settings.new_rows
        if new is None:
            return {}
        predictions = {key: np.full((len(new.used), data.y.shape[1]), np.nan) for key in self.estimators}
        if new.count:
            for key, estimates in self._estimates(data, new.values() - data.x[0], 0).items():
                predictions[key][new.used] = estimates
        return predictions

    def _best_linear(self, influence: Influence) -> float:
        """Return the score of least squares when it learns from all other groups, or from the whole past."""
        if not self.rows.series:
            return float(influence.left_out_errors(self.settings.chosen_split.groups).mean())
        past, future = self.rows.series
        data = self.rows.calibration(past)
        estimates = data.units.y.undo(data.units.x(self.rows.x[future]) @ data.discriminative())
        return self.rows.score(estimates, self.rows.y[future])

    def _estimates(self, data: Calibration, offsets: Array, trial: int) -> dict[str, Array]:
        """Return each estimator's estimates for new rows, as (rows, N_y) in the table's units.

        offsets: (rows, N_x), the new observations minus the first training row.
        """
        x_units, y_units = data.units
        standard = self._linear_estimates(data, offsets)
        for key, estimator in self.estimators.items():
            if estimator.needs_pairs:
                raise_if_cancelled()
                rule = self.pairs_rule(key, data, trial)
                standard[key] = rule((offsets - x_units.middle) * x_units.per_unit)
        return {key: y_units.undo(standard[key]) for key in self.estimators}

    def _linear_estimates(self, data: Calibration, offsets: Array) -> dict[str, Array]:
        """Return the linear rules' estimates in standard units, each as (rows, N_y).

        Reading the rows takes most of the time. So all rules' weights go into one matrix, for one product.
        The weights are scaled, so that the rows need not be.
        """
        rules = {}
        for key, estimator in self.estimators.items():
            if not estimator.needs_pairs:
                raise_if_cancelled()
                rules[key] = self.weights(key, data)
        if not rules:
            return {}
        weights = data.units.x.per_unit[:, None] * np.hstack(list(rules.values()))
        estimates = offsets @ weights - data.units.x.middle @ weights
        by_rule = estimates.reshape(len(offsets), len(rules), -1).swapaxes(0, 1)
        return dict(zip(rules, by_rule, strict=True))

    def pairs_rule(self, key: str, data: Calibration, trial: int) -> Callable[[Array], Array]:
        """Return the rule of an estimator that learns from the pairs themselves, in standard units."""
        rng = stream(self.settings.seed, _FIT_STREAM, trial)
        pairs = Pairs(data.units.x(data.x), data.units.y(data.y), rng)
        return self.estimators[key].fit(pairs, self.told(data))

    def weights(self, key: str, data: Calibration) -> Array:
        """Return a linear estimator's weights in standard units, as (N_x, N_y).

        The usual ones have forms that allow for rounded columns and for replicates. Any other runs as it
        does in the linear lab.
        """
        match key:
            case "generative":
                return data.generative()
            case "generative_mismatched":
                return data.generative(self.settings.mismatch)
            case "generative_fitted_noise":
                return data.generative_fitted_noise()
            case "discriminative":
                return data.discriminative()
            case "ridge":
                return data.ridge()
            case _:
                return self.estimators[key].fit(data.training_set, self.told(data)).gain.T

    def told(self, data: Calibration) -> Told:
        """Return what a learner is told. Nothing is known here, so it all comes from the training rows."""
        noise_sd = data.noise_variance**0.5
        return Told(
            prior=data.prior(),
            noise_sd=noise_sd,
            assumed_prior=data.prior(self.settings.mismatch),
            assumed_noise_sd=noise_sd,
            shrinkage=None,
            neural_width=self.settings.neural_width,
            neural_steps=self.settings.neural_steps,
        )
