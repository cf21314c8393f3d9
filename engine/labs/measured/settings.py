"""The measured lab's settings, and the rows and sizes that follow from them."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, FileName, Settings
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.lab_common.columns import (
    Selection,
    columns_control,
    likely_names,
    missing_control,
    names_of,
    places_of,
    select,
    tidy_name,
)
from estlab.engine.lab_common.estimators import LEARNERS, NEURAL_STEPS, NEURAL_WIDTH, check_code
from estlab.engine.lab_common.own import CODE, Code
from estlab.engine.labs.measured.splitting import Split, fewest_held_out, named_groups, split_of

GROUPS = {"Data": True, "Training": True, "Estimators": True, "Display": False, "Run": False}
SAMPLE_CREDIT = "Spectra of meat, recorded on a Tecator Infratec Food and Feed Analyzer. Public domain."
MAX_USED = 500  # columns

_OTHER_CURVES = ("all_rows", "training_rows", "held_out_rows")
_FEWEST_ROWS = 6
_COUNT = (2, 10**6)
_LARGEST_AUTOMATIC = 5000


class Picked(NamedTuple):
    observations: tuple[str, ...]
    targets: tuple[str, ...]
    selection: Selection  # the observations, then the targets


@cache
def sample_table() -> DataFile:
    return DataFile(
        "the Tecator sample", bundled_arrays("tecator"), "Near-infrared spectra of meat, and its fat."
    )


@lru_cache(maxsize=8)
def _pick(
    table: DataFile,
    observations: tuple[str, ...],
    targets: tuple[str, ...],
    missing: tuple[float, ...],
    group: str,
) -> Picked:
    numeric = [name for name in likely_names(table) if name != tidy_name(group)]
    observations, targets = (tuple(dict.fromkeys(map(tidy_name, names))) for names in (observations, targets))
    targets = targets or tuple(name for name in numeric if name not in observations)[-1:]
    if not observations:
        others = [name for name in numeric if name not in targets]
        alone = (
            select(table, (place,), missing)
            for place in places_of(table, others[: MAX_USED + 1], "observations")
        )
        observations = tuple(name for name, one in zip(others, alone, strict=False) if not one.constant[0])
    places = places_of(table, observations, "observations"), places_of(table, targets, "targets")
    if not (observations and targets):
        key = "targets" if observations else "observations"
        raise InputError(f"{key}: {table.name} has no column of varying numbers left for them.", key)
    if both := [name for name in targets if name in observations]:
        raise InputError(f"targets: {both[0]} is also one of the observations.", "targets")
    if len(observations) + len(targets) > MAX_USED:
        raise InputError(
            f"observations and targets may have {MAX_USED} columns in all. Choose fewer.", "observations"
        )
    selection = select(table, (*places[0], *places[1]), missing)
    selection.require(_FEWEST_ROWS, "file")
    for key, some in zip(("observations", "targets"), places, strict=True):
        selection.require_varying(some, key)
    return Picked(observations, targets, selection)


class MeasuredSettings(Settings):
    retired: ClassVar[dict[str, str]] = {
        "repeats_together": 'Repeated rows now stay together. To part them, write split = "random".'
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
    n_t: int = Control("Training", "Training rows n_t", limits=_COUNT, slider=(2, 5000), log=True).field(
        30, "The size at which estimates and residuals are shown, or the largest that the table allows."
    )
    split: str = Control(
        "Training",
        "Hold out",
        options={"auto": "Automatic", "random": "Random rows", "ordered": "The last rows"},
    ).field("auto", "The rows to score on. Automatic keeps replicates together, and splits a series in time.")
    group: str = Control("Training", "Group column", widget="name").field(
        "", "A column that names the specimen. Rows that agree in it stay on one side of each split."
    )
    n_t_sweep: tuple[int, ...] = Control(
        "Training", "Your own sizes n_t", limits=_COUNT, suggested=(3, 4)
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
        return _pick(self.table, self.observations, self.targets, self.missing, self.group)

    @property
    def chosen_split(self) -> Split:
        return split_of(self.picked.selection, len(self.picked.observations), self.split, self.group)

    @property
    def most_rows(self) -> int:
        """That can train, and still leave some to hold out."""
        count, split = self.picked.selection.count, self.chosen_split
        most = count - fewest_held_out(count)
        if split.order is None:
            return min(most, count - split.groups.largest)
        asked = min(max(self.n_t_sweep, default=0), most) if self.split == "auto" else 0
        return split.past(max(3 * count // 4, asked))

    def _allowed(self, size: int) -> int:
        """Choosing the split of a large table takes a while, so sizes that always fit do not wait for it."""
        always = 3 * self.picked.selection.count // 4
        return size if size <= always and not self.group else min(size, self.most_rows)

    @property
    def current_size(self) -> int:
        return self._allowed(self.n_t)

    @property
    def sweep(self) -> tuple[int, ...]:
        if self.n_t_sweep:
            return self.n_t_sweep
        largest = self._allowed(min(3 * self.picked.selection.count // 4, _LARGEST_AUTOMATIC))
        sizes = np.geomspace(min(len(self.picked.targets) + 3, largest), largest, 14)
        return tuple(sorted({min(round(float(f"{size:.2g}")), largest) for size in sizes}))

    def with_table(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Sizes and new observations that suited the old table may not suit this one."""
        try:
            self.changed(changes)
        except InputError as error:
            if error.key in ("n_t_sweep", "apply_to", "code", "group") and error.key not in changes:
                return self.with_table({**changes, error.key: self.setting(error.key).default})
        return dict(changes)

    def in_use(self, key: str) -> tuple[str, ...]:
        return getattr(self.picked, key)

    def names_for(self, key: str) -> tuple[str, ...]:
        return tuple(names_of(self.table))

    def remark(self) -> str:
        x, y, selection = self.picked
        remarks = [selection.account()]
        if self.file and not (self.observations and self.targets):
            listed = (
                ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4) for names in (y, x)
            )
            remarks.insert(0, "It estimates {} from {}.".format(*listed))
        if new := self.new_rows:
            remarks.append(f"New observations: {new.account()}")
        return " ".join(remarks)

    @property
    def new_rows(self) -> Selection | None:
        if not isinstance(self.apply_to, DataFile):
            return None
        return select(
            self.apply_to, tuple(places_of(self.apply_to, self.picked.observations, "apply_to")), self.missing
        )

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if not self.estimators:
            raise InputError("estimators must name at least one estimator.", "estimators")
        if self.group:
            named_groups(self.picked.selection, self.group)
        if self._allowed(asked := max(self.n_t_sweep, default=0)) < asked:
            why = f"{self.table.name} has {self.picked.selection.count:,} usable rows, and some are held out"
            raise InputError(f"n_t_sweep may go up to {self.most_rows:,}: {why}.", "n_t_sweep")
        largest = self.picked.selection.count if self.apply_to else max(self.current_size, *self.sweep)
        check_code(self.code, largest, len(self.picked.selection.places), _OTHER_CURVES)
        if isinstance(self.apply_to, DataFile):
            places_of(self.apply_to, self.picked.observations, "apply_to")
        return self
