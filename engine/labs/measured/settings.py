"""The data lab's settings, and the rows and sizes that follow from them."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, FileName, Settings
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.lab_common.columns import (
    Selection,
    columns_control,
    missing_control,
    names_of,
    places_of,
    select,
    tidy_name,
)
from estlab.engine.lab_common.estimators import LEARNERS, NEURAL_STEPS, NEURAL_WIDTH, check_code
from estlab.engine.lab_common.own import CODE, Code, Functions
from estlab.engine.labs.measured.legend import OTHER_CURVES
from estlab.engine.labs.measured.picking import MAX_USED, Picked, pick
from estlab.engine.labs.measured.splitting import RowSplit, fewest_held_out, named_groups, split_of

GROUPS = {"Data": True, "Training": True, "Estimators": True, "Display": False, "Run": False}
SAMPLE_CREDIT = "Spectra: Tecator Infratec Food and Feed Analyzer, public domain."
AUTOMATIC_SIZES = 14

_SIZE_LIMITS = (2, 10**6)
_LARGEST_AUTOMATIC = 5000  # No automatic size has more rows.
_SPARE_ROWS = 3  # The smallest automatic size has this many more rows than there are targets.
_MOST_NAMED = 4  # A sentence names at most this many columns.
_TIED_TO_THE_TABLE = ("n_t_sweep", "apply_to", "code", "group")


@cache
def sample_table() -> DataFile:
    about = "Near-infrared spectra of meat, and its fat."
    return DataFile("the Tecator sample", bundled_arrays("tecator"), about)


class MeasuredSettings(Settings):
    retired: ClassVar[dict[str, str]] = {
        "repeats_together": 'Copies now always stay together. With split = "random", no other rows do.'
    }

    file: FileName = Control(
        "Data",
        "Table",
        options={"": "Sample: meat spectra"},
        file="table",
        sample=sample_table,
        roles=("observations", "targets", "missing"),
    ).field("", "Your measurements, one a row: text, a workbook, npy, npz, mat or wav.")
    observations: tuple[str, ...] = columns_control(
        "Data", "Observations x", "The columns to estimate from. With none, all the others that vary."
    ).field(())
    targets: tuple[str, ...] = columns_control(
        "Data", "Targets y", "The columns to estimate. With none, the last column of numbers."
    ).field(())
    missing: tuple[float, ...] = missing_control("Data").field(())
    apply_to: FileName = Control("Data", "Apply to", options={"": "Nothing"}, file="table").field(
        "", "A table of new observations, with the same column names. Each rule estimates their targets."
    )
    n_t: int = Control(
        "Training", "Training rows n_t", limits=_SIZE_LIMITS, slider=(2, 5000), log=True
    ).field(30, "The size at which estimates and residuals are shown, or the largest that the table allows.")
    split: str = Control(
        "Training",
        "Hold out",
        options={"auto": "Automatic", "random": "Random rows", "ordered": "The last rows"},
    ).field("auto", "The rows to score on. Automatic keeps replicates together, and splits a series in time.")
    group: str = Control("Training", "Group column", widget="name").field(
        "", "A column that names the specimen. Rows that agree in it stay on one side of each split."
    )
    n_t_sweep: tuple[int, ...] = Control(
        "Training", "Your own sizes n_t", limits=_SIZE_LIMITS, suggested=(3, 4)
    ).field((), "The training sizes of the curves. With none, about fourteen are chosen to suit the table.")
    estimators: tuple[str, ...] = Control(
        "Estimators", "Estimators", options={learner.key: learner.label for learner in LEARNERS}
    ).field(
        ("generative", "discriminative", "ridge"), "The estimators to run. All see the same training rows."
    )
    mismatch: float = Control(
        "Estimators",
        "Mismatch m",
        limits=(0, 1),
        slider=(0, 1),
        applies=lambda s: "generative_mismatched" in s.estimators,
    ).field(1.0, "The mismatched rule weakens the targets' correlations by this share. One target has none.")
    neural_width: int = NEURAL_WIDTH.field(48)
    neural_steps: int = NEURAL_STEPS.field(600)
    code: Code = CODE.field("")
    shown_target: int = Control(
        "Display", "Target shown", limits=(1, MAX_USED), applies=lambda s: len(s.targets) > 1, effect="redraw"
    ).field(1, "Which target is plotted, counted from 1. Past the last, the count starts again.")
    trials: int = Control("Run", "Trials", limits=(1, 100_000), slider=(10, 10_000), log=True).field(
        200, "How many splits each point averages."
    )

    @property
    def table(self) -> DataFile:
        return self.file if isinstance(self.file, DataFile) else sample_table()

    @property
    def picked(self) -> Picked:
        return pick(self.table, self.observations, self.targets, self.missing, self.group)

    @property
    def new_rows(self) -> Selection | None:
        """The observations in the table `apply_to`, if there is one."""
        if not isinstance(self.apply_to, DataFile):
            return None
        places = places_of(self.apply_to, self.picked.observations, "apply_to")
        return select(self.apply_to, tuple(places), self.missing)

    @property
    def chosen_split(self) -> RowSplit:
        """How the trials part the rows. It is slow in a large table, so the window's thread avoids it."""
        return split_of(self.picked, self.split, tidy_name(self.group))

    @property
    def _usual_rows(self) -> int:
        """How many rows train unless the user asks for more: three quarters."""
        return 3 * self.picked.selection.count // 4

    @property
    def most_rows(self) -> int:
        """The most rows that can train, and still leave some to hold out."""
        count = self.picked.selection.count
        split = self.chosen_split
        most = count - fewest_held_out(count)
        if split.order is None:
            return min(most, count - split.groups.largest)
        asked = min(max(self.n_t_sweep, default=0), most) if self.split == "auto" else 0
        return split.past(max(self._usual_rows, asked))

    @property
    def current_size(self) -> int:
        return min(self.n_t, self.most_rows)

    @property
    def sweep(self) -> tuple[int, ...]:
        """The sizes of the curves. Automatic ones are evenly spaced on a log axis, and have two digits."""
        if self.n_t_sweep:
            return tuple(sorted({min(size, self.most_rows) for size in self.n_t_sweep}))
        largest = min(self._usual_rows, _LARGEST_AUTOMATIC, self.most_rows)
        smallest = len(self.picked.targets) + _SPARE_ROWS
        if isinstance(self.code, Functions):
            smallest = max(smallest, self.code.fewest_rows)
        smallest = min(smallest, largest)
        rounded = (round(float(f"{size:.2g}")) for size in np.geomspace(smallest, largest, AUTOMATIC_SIZES))
        return tuple(sorted({min(size, largest) for size in rounded}))

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Return the changes, with the default of each setting that suited only the old table."""
        try:
            self.changed(changes)
        except InputError as error:
            if error.key in _TIED_TO_THE_TABLE and error.key not in changes:
                return self.with_table({**changes, error.key: self.setting(error.key).default})
        return dict(changes)

    def in_use(self, key: str) -> tuple[str, ...]:
        return getattr(self.picked, key)

    def names_for(self, key: str) -> tuple[str, ...]:
        return tuple(names_of(self.table))

    def remark(self) -> str:
        picked = self.picked
        sentences = []
        if self.file and not (self.observations and self.targets):
            sentences.append(f"It estimates {_listed(picked.targets)} from {_listed(picked.observations)}.")
        sentences.append(picked.selection.account())
        if self.new_rows:
            sentences.append(f"New observations: {self.new_rows.account()}")
        return " ".join(sentences)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        """Raise InputError unless the columns, the groups, the sizes and the code all suit the table."""
        if not self.estimators:
            raise InputError("estimators must name at least one estimator.", "estimators")
        selection = self.picked.selection
        if self.group:
            named_groups(selection, tidy_name(self.group))
        self._check_sweep()
        check_code(self.code, self._largest_training_set(), len(selection.places), OTHER_CURVES)
        if isinstance(self.apply_to, DataFile):
            places_of(self.apply_to, self.picked.observations, "apply_to")
        return self

    def _check_sweep(self) -> None:
        """Refuse sizes that leave no rows to hold out. The usual sizes do not wait for the split."""
        asked = max(self.n_t_sweep, default=0)
        if asked and (self.group or asked > self._usual_rows) and asked > self.most_rows:
            why = f"{self.table.name} has {self.picked.selection.count:,} usable rows, and some are held out"
            raise InputError(f"n_t_sweep may go up to {self.most_rows:,}: {why}.", "n_t_sweep")

    def _largest_training_set(self) -> int:
        """Return the most rows that any estimator could get, whatever the split."""
        count = self.picked.selection.count
        if self.apply_to:
            return count
        return min(count, max(self.n_t, *(self.n_t_sweep or [min(self._usual_rows, _LARGEST_AUTOMATIC)])))


def _listed(names: tuple[str, ...]) -> str:
    """Return words such as "a, b, c, d and 6 more"."""
    shown = ", ".join(names[:_MOST_NAMED])
    return shown if len(names) <= _MOST_NAMED else f"{shown} and {len(names) - _MOST_NAMED} more"
