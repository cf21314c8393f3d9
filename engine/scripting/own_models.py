"""A script's own estimators: functions, and objects with `fit` and `predict` such as scikit-learn's."""

import pickle
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.lab_common.own import Functions

_ROWS_FOR_FOLDS = 10  # Many models choose their settings on five folds, and a fold's score needs two rows.


def functions_of(own: object) -> Functions:
    """Return the argument `own` as functions fit(x, y, told), or raise InputError."""
    if not isinstance(own, Mapping):
        raise InputError('own must give each function a name, as in own={"mine": fit}.', "own")
    functions = {name: _as_function(name, estimator) for name, estimator in own.items()}
    has_models = any(isinstance(function, _Model) for function in functions.values())
    return Functions(functions, fewest_rows=_ROWS_FOR_FOLDS if has_models else 0)


def _as_function(name: str, estimator: Any) -> Callable[..., Any]:
    """Return a model or a function as a function fit(x, y, told), or raise InputError."""
    if hasattr(estimator, "fit") and hasattr(estimator, "predict"):
        if isinstance(estimator, type):
            raise InputError(
                f'own: "{name}" is a class. Give an object, as in {estimator.__name__}().', "own"
            )
        return _Model(name, estimator)
    if not callable(estimator):
        raise InputError(f'own: "{name}" must be a function, or an object with fit and predict.', "own")
    return estimator


@dataclass(frozen=True)
class _Model:
    """An object with `fit` and `predict`, as a function. Each training set gets a fresh copy of it."""

    name: str
    model: Any

    def __call__(self, x: Array, y: Any, *told: Any) -> Callable[[Array], Array]:
        """Return the fitted rule. A model that takes only one target is fitted once for each."""
        if np.ndim(y) != 2:
            raise InputError(f'own: "{self.name}" learns from pairs, and this lab gives it none.', "own")
        if y.shape[1] > 1 and _takes_several_targets(self.model):
            return self._fitted(x, y).predict
        models = [self._fitted(x, target) for target in y.T]
        return lambda x_new: np.column_stack([model.predict(x_new) for model in models])

    def _fitted(self, x: Array, y: Array) -> Any:
        """Return a copy of the model that has learned from these rows."""
        if hasattr(self.model, "__sklearn_clone__"):
            # scikit-learn's own copy forgets an earlier fit, which might have seen the held-out rows.
            model = self.model.__sklearn_clone__()
        else:
            model = deepcopy(self.model)
        try:
            model.fit(x, y)
        except Exception as error:
            error.add_note(
                f'"{self.name}" was given {len(x):,} training rows. n_t and n_t_sweep set the sizes.'
            )
            raise
        return model


def _takes_several_targets(model: Any) -> bool:
    """Return what scikit-learn's tags say. A model without them is taken to manage."""
    return not hasattr(model, "__sklearn_tags__") or model.__sklearn_tags__().target_tags.multi_output


def picklable(functions: Functions) -> Functions:
    """Return the functions, with a stand-in for each that pickle cannot hold, such as a lambda."""
    by_name = dict(functions.by_name)
    for name, function in by_name.items():
        try:
            pickle.dumps(function)
        except (pickle.PicklingError, AttributeError, TypeError):
            by_name[name] = _LeftBehind(name)
    return replace(functions, by_name=by_name)


@dataclass(frozen=True)
class _LeftBehind:
    """It stands for a function that pickle could not hold, and says so if it is called."""

    name: str

    def __call__(self, *arguments: Any) -> NoReturn:
        advice = "Define it at the top level of a module."
        raise InputError(f'own: "{self.name}" could not be pickled with its result. {advice}', "own")
