"""What every lab must do. A new lab is covered by its line in the table."""

import pickle
import re
import threading
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from support import begin
from sweeps import sweep

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import RECENT_STATES
from estlab.engine.files.experiments import experiment_text, parse_experiment, template_text
from estlab.engine.files.panel_tables import panel_table
from estlab.engine.files.resources import presets, resource_text
from estlab.engine.labs import LABS, Experiment
from estlab.engine.lessons.text import parse_lesson

SMALL = {
    "linear": {"n_x": 4, "n_y": 3, "snr_sweep": [0], "n_t_sweep": [9], "trials": 12_000},
    "bayes": {"iterations": 100, "batch": 16},
    "classical": {"n": 20, "n_sweep": [10], "trials": 4600, "estimators": ["mle", "moments"]},
    "gan": {"iterations": 300, "batch": 16},
    "diffusion": {"iterations": 100, "width": 8, "sampling_steps": 3, "gan": "plain"},
    "measured": {"trials": 60, "n_t_sweep": [8], "observations": ["850 nm", "951 nm"]},
    "images": {"iterations": 120, "batch": 4},
    "restore": {"search_steps": 38, "count": 12, "restarts": 2, "projections_sweep": [5, 10, 50]},
}

every_lab = pytest.mark.parametrize("name", LABS)


def results(run):
    return run.lab.tables(run.state)


@every_lab
def test_threads_pauses_and_seeks_change_no_bit(name):
    start = begin(name, **SMALL.get(name, {}))
    straight = start.seek(40, threads=1)
    assert results(start.seek(40, threads=3)) == results(straight)
    assert results(start.seek(7).seek(45).seek(3).seek(40)) == results(straight)
    assert results(begin(name, **SMALL.get(name, {}), seed=2).seek(40)) != results(straight)


@every_lab
def test_steps_and_views_leave_a_state_alone(name):
    run = begin(name, **SMALL.get(name, {})).seek(2)
    before = pickle.dumps(run.state)
    run.seek(4), run.lab.view(run.state), results(run)
    assert pickle.dumps(run.state) == before


@every_lab
def test_progress_reaches_its_total_with_few_checkpoints(name):
    run = begin(name, **SMALL.get(name, {}))
    done = [run.lab.progress(index).done for index in range(run.lab.steps + 1)]
    assert done == sorted(set(done))
    assert (done[0], done[-1]) == (0, run.lab.progress(0).total)
    assert len(run.seek(run.lab.steps).checkpoints) <= run.lab.checkpoints + RECENT_STATES + 1


@every_lab
def test_template_and_saved_file_read_back(name):
    entry = LABS[name]
    assert parse_experiment(template_text(entry), "template").settings == entry.settings()
    assert all(f"\n{key} = " in template_text(entry) for key in entry.settings.declared())
    experiment = Experiment(entry, entry.settings.of(SMALL.get(name, {})))
    assert parse_experiment(experiment_text(experiment), "saved") == experiment


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("saved/*.toml")), ids=lambda path: path.name
)
def test_files_of_released_versions_open_whole(path):
    saved = tomllib.loads(path.read_text(encoding="utf-8"))
    kept = LABS[saved["lab"]].settings.without_retired(saved)
    opened = parse_experiment(tomli_w.dumps(kept), path.name)
    assert kept.items() <= tomllib.loads(experiment_text(opened)).items()


@pytest.mark.parametrize(
    ("lab", "key", "replacement"),
    [("gan", "show_loss_shapes", 'view "loss"'), ("measured", "repeats_together", 'split = "random"')],
)
def test_a_retired_setting_is_refused_but_a_saved_lesson_with_one_opens(lab, key, replacement):
    experiment = f'lab = "{lab}"\n{key} = false\n'
    with pytest.raises(InputError, match=f"{key} is no longer a setting.*{replacement}"):
        parse_experiment(experiment, "old.toml")
    lesson = f'# Old\n\n```experiment\n{experiment}[step]\nlock = ["{key}", "seed"]\n```\n'
    with pytest.raises(InputError, match=f"line 5: {key} is no longer a setting"):
        parse_lesson(lesson, "old.md", None, strict=True)
    assert parse_lesson(lesson, "its lesson", None).steps[0].scene.locked == {"seed"}


@every_lab
def test_has_a_preset_a_lesson_an_icon_and_help(name):
    assert any(preset.experiment().entry.name == name for preset in presets().values())
    assert "$$" in resource_text("lessons", f"{name}.md")
    assert "<svg" in resource_text("icons", f"{name}.svg")
    for setting in LABS[name].settings.declared().values():
        assert setting.control.help.endswith(".")
        assert setting.control.group in LABS[name].groups


def check_view(view):
    keys = [panel.key for panel in view.panels()]
    assert len(keys) == len(set(keys))
    hideable = {entry.key for entry in view.legend}
    for panel in view.panels():
        for sheet in panel.without(hideable).marks if panel.is_sheet else ():
            assert not {row.label for row in sheet.rows} & {entry.label for entry in view.legend}
        assert all(low < high and np.isfinite(high - low) for low, high in panel.limits())
        assert {tag for mark in panel.marks for tag in mark.tags} == {e.key for e in view.alone(panel).legend}


def check_first_step(run):
    if run.lab.first == 0:
        check_view(run.nearest(0).showing(len(run.lab.phases(0))).view())
    run = run.seek(1)
    view = run.view()
    check_view(view)
    # A panel may be empty only if the first step halted, or a note says that nothing could be estimated.
    explained = run.halted or re.search("left out|do not determine|error is 0|no CRLB", view.note)
    assert explained or all(panel_table(panel).rows for panel in view.panels())
    for table in results(run).values():
        assert all(len(row) == len(table.columns) for row in table.rows)
        assert all(np.isfinite(cell) for row in table.rows for cell in row if isinstance(cell, float))


@pytest.mark.parametrize("preset", presets())
def test_preset_shows_a_result_after_one_step(shared_runs, preset):
    assert presets()[preset].description
    check_first_step(shared_runs.first_step_of(preset))


@pytest.mark.parametrize("preset", presets())
def test_a_presets_saved_file_reads_back(preset):
    experiment = presets()[preset].experiment()
    assert parse_experiment(experiment_text(experiment), "saved") == experiment


CAPS = {
    "n_x": 7,
    "n_y": 7,
    "n_x_sweep": 9,
    "n_y_sweep": 9,
    "n_t": 14,
    "n_t_sweep": 40,
    "trials": 5,
    "batch": 20,
    "training_size": 50,
    "d_steps": 3,
    "g_steps": 3,
    "n": 12,
    "n_sweep": 30,
    "pairs": 40,
    "neural_steps": 3,
    "neural_width": 4,
    "projections": 60,
    "components": 4,
    "count": 3,
    "sampling_steps": 4,
    "width": 8,
}


EXAMPLES = {"linear": 150, "diffusion": 8, "images": 25, "restore": 40}  # by what a first step costs


def values_of(setting):
    control = setting.control
    if control.widget == "columns":
        return st.lists(st.sampled_from(["850 nm", "951 nm", "1050 nm", "fat"]), max_size=1)
    if control.options:
        item = st.sampled_from(list(control.options))
    elif setting.kind is tuple:
        item = st.tuples(*[st.floats(*control.limits)] * 2)
    elif control.limits is None:
        item = st.booleans() if setting.kind is bool else st.just(setting.default)
    else:
        low, high = control.limits[0], CAPS.get(setting.key, control.limits[1])
        item = (st.integers if setting.kind is int else st.floats)(low, high)
    if control.table or control.widget == "pair":
        return st.lists(item, min_size=2, max_size=2, unique=True)
    return (
        st.lists(item, min_size=bool(control.options), max_size=min(control.longest, 4))
        if setting.is_list
        else item
    )


@every_lab
@pytest.mark.parametrize("share", sweep([0.4, 1], quick=1))
def test_any_settings_within_the_limits_run_or_are_refused_by_name(name, share):
    @settings(max_examples=round(share * EXAMPLES.get(name, 60)))
    @given(data=st.data())
    def check(data):
        run_or_refuse(name, data)

    check()


def run_or_refuse(name, data):
    declared = LABS[name].settings.declared()
    values = data.draw(st.fixed_dictionaries({key: values_of(setting) for key, setting in declared.items()}))
    try:
        (outcome := begin(name, **values)).check_complete()
    except InputError as error:
        outcome = error
    if isinstance(outcome, InputError):
        assert outcome.key in str(outcome)
    else:
        check_first_step(outcome)


def test_closing_a_slow_step_abandons_it():
    run = begin(n_x=200, n_y=200, n_t=10**6, nonlinearity="tanh")  # a step takes many seconds
    with closing(run.play(5)) as moments:
        assert next(moments).index == 0
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("estlab-draw")]
