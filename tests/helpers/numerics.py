"""Fingerprints of what each lab computes. After raising a lab's `numerics`, run this file to record them."""

import json
import math
import sys
from pathlib import Path

import numpy as np

RECORD = Path(__file__).parents[1] / "engine/saved/numerics.json"
# The presets are sampled at their start. These small runs reach what comes later, and other paths.
WHOLE_RUNS = {
    "linear": [{"n_x": 3, "n_y": 2, "trials": 700, "mismatch": 0.3, "show_training_error": True}],
    "bayes": [{"iterations": 30}],
    "classical": [{"n": 30, "n_sweep": [], "trials": 250, "estimators": ["mle", "moments", "paired"]}],
    "gan": [
        {"iterations": 12, "decay_after": 4, "r1": 0.1},
        {"iterations": 8, "decay_after": 4, "d_waves": True, "waves_after": 3},
    ],
    "diffusion": [{"iterations": 12, "gan": "waves", "finite_data": True, "sampling_steps": 4}],
    "images": [{"iterations": 6, "decay_after": 2, "batch": 8}],
    "restore": [
        {"count": 4, "search_steps": 3, "projections_sweep": [10]},
        {"count": 4, "priors": [], "network": True, "network_steps": 30, "projections_sweep": []},
    ],
    "measured": [{"trials": 3, "split": "ordered"}],
}


def runs_of(name, shared_runs):
    from estlab.engine.core.run import Run
    from estlab.engine.files.resources import presets
    from estlab.engine.labs import LABS

    for key, preset in presets().items():
        if preset.experiment().entry.name == name:
            start = shared_runs.first_step_of(key)
            yield key, start.seek(10 if start.lab.replay == "training" else 1)
    for changes in WHOLE_RUNS.get(name, []):
        lab = LABS[name].build(LABS[name].settings.of(changes))
        yield json.dumps(changes), Run.begin(lab).seek(lab.steps)


def fingerprint(name, run):
    """The layout of the state, the number of steps, and the size of each column of numbers."""
    from estlab.engine.labs import LABS
    from estlab.engine.workspace.trees import encode

    def layout(tree):
        if isinstance(tree, dict):
            return "(" + " ".join(f"{key}{layout(part)}" for key, part in tree.items()) + ")"
        return "".join(dict.fromkeys(map(layout, tree))) if isinstance(tree, list) else ""

    found = {"state": layout(encode(run.state, LABS[name].records, lambda array: 0)), "steps": run.lab.steps}
    for key, table in run.lab.tables(run.state).items():
        for column, cells in zip(table.columns, zip(*table.rows, strict=True), strict=False):
            if numbers := [abs(cell) for cell in cells if isinstance(cell, int | float)]:
                found[f"{key}.{column}"] = float(f"{np.mean(np.sqrt(numbers)) ** 2:.9g}")
    return found


def differences(name, recorded, shared_runs):
    """Yield what differs by more than another processor's rounding. A new preset or column is no change."""
    for key, run in runs_of(name, shared_runs):
        found, share = fingerprint(name, run), 1e-6 if run.lab.replay == "exact" else 5e-3
        for part, old in recorded.get(key, {}).items():
            new = found.get(part)
            are_sizes = isinstance(old, float) and isinstance(new, float)
            if not (math.isclose(old, new, rel_tol=share, abs_tol=1e-8) if are_sizes else old == new):
                yield f"{key}: {part} was {old}, and is {new}"


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from shared_runs import SharedRuns

    from estlab.engine.labs import LABS

    shared = SharedRuns()
    record = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    for name in sys.argv[1:] or LABS:
        old, version = record.get(name), LABS[name].numerics
        if old and old["numerics"] >= version:
            for change in differences(name, old["runs"], shared):
                sys.exit(f"Raise the numerics of the {name} lab first. In {change}.")
        runs = {key: fingerprint(name, run) for key, run in runs_of(name, shared)}
        record[name] = {"numerics": version, "runs": runs}
    RECORD.write_text(json.dumps(record, indent=1) + "\n")
