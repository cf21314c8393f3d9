"""The settings that choose the real data: built in, drawn with the mouse, or from the user's file."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Control, FileName, Settings
from estlab.engine.lab_common.columns import (
    Selection,
    chosen,
    columns_control,
    missing_control,
    usual_names,
)
from estlab.engine.lab_common.points.mixtures import CENTRES, Mixture
from estlab.engine.numerics.scale import Scale

_FEWEST_ROWS = 2  # One row has no sd to standardise by.

# The drawing pad starts with a smile.
_EYES = ((-0.9, 1.2), (0.9, 1.2))
_MOUTH = tuple((tenths / 10, round(0.4 * (tenths / 10) ** 2 - 1.4, 2)) for tenths in range(-16, 17, 2))


def _has_file(settings: "PointSettings") -> bool:
    return settings.data == "file" and bool(settings.points_file)


class PointSettings(Settings):
    """The base of the settings of a lab that learns points. All of these are in the group Data."""

    data: str = Control(
        "Data",
        "Real data",
        options={
            "gaussian": "1-D Gaussian",
            "mixture": "1-D mixture",
            "two_gaussians": "Two Gaussians",
            "line": "Line",
            "circle": "Circle",
            "moons": "Moons",
            "spiral": "Spiral",
            "ring8": "Ring of 8",
            "grid25": "Grid of 25",
            "drawn": "Draw your own",
            "file": "From a file",
        },
    ).field("ring8", "The distribution that the generator must learn.")
    points: tuple[tuple[float, float], ...] = Control(
        "Data", "Drawing", limits=(-3, 3), longest=2000, applies=lambda s: s.data == "drawn"
    ).field(_EYES + _MOUTH, "Points drawn with the mouse. A real sample is one of them, plus noise.")
    points_file: FileName = Control(
        "Data",
        "File",
        options={"": "None yet"},
        file="table",
        roles=("point_columns", "missing"),
        applies=lambda s: s.data == "file",
    ).field("", "A table of points, which are standardised for training.")
    point_columns: tuple[str, ...] = columns_control(
        "Data",
        "Columns",
        "One or two columns. By default they are the first two that hold numbers.",
        most=2,
        applies=_has_file,
    ).field(())
    missing: tuple[float, ...] = missing_control("Data", applies=_has_file).field(())
    mode_sd: float = Control(
        "Data",
        "Noise sd",
        limits=(0.001, 2),
        slider=(0.01, 0.5),
        log=True,
        applies=lambda s: not s.is_wide,
    ).field(0.02, "The noise around each mode or curve. The thinner the data, the harder they are to match.")
    data_mean: float = Control(
        "Data", "Mean", limits=(-10, 10), slider=(-4, 4), applies=lambda s: s.data == "gaussian"
    ).field(2.0, "The Gaussian's mean.")
    data_sd: float = Control(
        "Data", "Sd", limits=(0.05, 5), slider=(0.1, 2), applies=lambda s: s.is_wide
    ).field(0.5, "The standard deviation of each Gaussian.")
    finite_data: bool = Control("Data", "Finite training set").field(
        False, "Draw every batch from one fixed set, which a network can learn by heart."
    )
    training_size: int = Control(
        "Data",
        "Set size n",
        limits=(1, 100_000),
        slider=(2, 10_000),
        log=True,
        applies=lambda s: s.finite_data,
    ).field(200, "How many real samples there are.")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Return checked settings. Naming a file chooses it as the data, unless `data` is given too."""
        if values.get("points_file"):
            values = {"data": "file", **values}
        return super().of(values)

    @property
    def has_modes(self) -> bool:
        """Whether the data are separate clusters in the plane, which can be counted."""
        return self.data in ("two_gaussians", "ring8", "grid25")

    @property
    def is_wide(self) -> bool:
        """Whether the data are one or two wide Gaussians, whose sd is `data_sd` and not `mode_sd`."""
        return self.data in ("gaussian", "mixture", "two_gaussians")

    @property
    def given_points(self) -> Selection | None:
        """The usable rows of the user's file, if the data come from one."""
        if self.data != "file" or not isinstance(self.points_file, DataFile):
            return None
        columns = self.in_use("point_columns")
        return chosen(self.points_file, columns, self.missing, "point_columns", _FEWEST_ROWS)

    def law(self) -> Mixture:
        """Return the law of the real data. A file's points are standardised.

        The drawing stands in for a file that has not been chosen yet.
        """
        given = self.given_points
        if given is not None:
            rows = given.values()
            centres = Scale(rows)(rows).T
        elif self.data in ("drawn", "file"):
            centres = np.array(self.points).T
        elif self.data == "gaussian":
            centres = np.array([[self.data_mean]])
        else:
            centres = CENTRES[self.data]
        return Mixture(centres, self.data_sd if self.is_wide else self.mode_sd)

    def in_use(self, key: str) -> tuple[str, ...]:
        """Return the names of the file's columns that hold the points."""
        if self.point_columns or not isinstance(self.points_file, DataFile):
            return self.point_columns
        return tuple(usual_names(self.points_file)[:2])

    def check_complete(self) -> None:
        """Refuse to run while the file is still to be chosen."""
        if self.data == "file" and not self.points_file:
            raise InputError("The real data come from a file. Choose it (points_file).", "points_file")

    def remark(self) -> str:
        """Return a note on how the user's file was read, if there is one."""
        given = self.given_points
        if given is None:
            return ""
        columns = " and ".join(self.in_use("point_columns"))
        return f"The points are {columns}, plotted in sds from the mean. {given.account()}"

    @model_validator(mode="after")
    def _has_points(self) -> Self:
        # Reading `given_points` also refuses a file whose columns cannot be used.
        if self.given_points is None and self.data in ("drawn", "file") and not self.points:
            raise InputError("points is empty: the drawing needs at least one point.", "points")
        return self
