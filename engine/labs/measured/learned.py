"""Each estimator's rule on all usable rows, for a script to take away."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.lab import Learned
from estlab.engine.lab_common.own import Functions
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.settings import MeasuredSettings
from estlab.engine.labs.measured.state import MeasuredState


def learned_rules(study: TableStudy, state: MeasuredState) -> dict[str, Learned]:
    """Return the rules by their estimators' keys. A run of one step has yet to fit them."""
    (fitted,) = state.fitted or (study.fit_to_all(),)
    rules = {}
    for key in study.estimators:
        rule = fitted.coefficients[key] if key in fitted.coefficients else _RuleFromPairs(study.settings, key)
        rules[key] = Learned(study.picked.observations, study.picked.targets, study.settings.missing, rule)
    return rules


class _RuleFromPairs:
    """The rule of a network or of a user's estimator. The slow fit waits for the first call."""

    def __init__(self, settings: MeasuredSettings, key: str) -> None:
        self._settings = settings
        self._key = key

    def __call__(self, x: Array) -> Array:
        return self._fitted(x)

    def __reduce__(self) -> tuple[Any, ...]:
        """The fitted rule is a closure, which pickle cannot hold. So a copy fits it again."""
        return type(self), (self._settings, self._key)

    @cached_property
    def _fitted(self) -> Callable[[Array], Array]:
        study = TableStudy(_fitting_only_once(self._settings))
        data = study.rows.calibration()
        rule = study.pairs_rule(self._key, data, trial=0)
        x_units, y_units = data.units
        return lambda x: y_units.undo(rule(x_units(x)))


def _fitting_only_once(settings: MeasuredSettings) -> MeasuredSettings:
    """Return the settings with functions that keep their first rule. A lab fits them anew for each call."""
    if not isinstance(settings.code, Functions):
        return settings
    by_name = {name: None if fit is None else _once(fit) for name, fit in settings.code.by_name.items()}
    return settings.model_copy(update={"code": replace(settings.code, by_name=by_name)})


def _once(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that always gives the result of its first call."""
    first: list[Any] = []

    def remembering(*arguments: Any) -> Any:
        if not first:
            first.append(function(*arguments))
        return first[0]

    return remembering
