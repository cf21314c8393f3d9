"""Long sweeps over seeds or sizes. The tests take the first cases, and `bench sweeps` takes the rest."""

import pytest


def sweep(cases, quick):
    """Give the cases for `parametrize`, with all but the first `quick` marked as long."""
    cases = list(cases)
    return cases[:quick] + [pytest.param(case, marks=pytest.mark.long) for case in cases[quick:]]
