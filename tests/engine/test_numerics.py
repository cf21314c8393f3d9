"""Saved work is verified by rerunning it, so a lab's numbers may change only with its numerics version."""

import json

import pytest
from numerics import RECORD, differences
from shared_runs import SharedRuns

from estlab.engine.labs import LABS

ADVICE = "Raise the lab's numerics, and then run tests/helpers/numerics.py."


@pytest.mark.parametrize("name", LABS)
def test_numbers_change_only_with_the_version(shared_runs, name):
    recorded = json.loads(RECORD.read_text())[name]
    assert recorded["numerics"] == LABS[name].numerics, ADVICE
    assert list(differences(name, recorded["runs"], shared_runs)) == [], ADVICE


def test_other_draws_are_noticed(monkeypatch):
    monkeypatch.setattr("estlab.engine.labs.linear.plan._FIRST_BLOCK", 4)
    assert next(differences("linear", json.loads(RECORD.read_text())["linear"]["runs"], SharedRuns()))
