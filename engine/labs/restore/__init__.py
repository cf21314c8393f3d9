"""Recovers a picture from a degraded one: by linear rules, generators, a mixture and a network.

Start with equations.py, which has the slides' search over z. set_lab.py runs the lab on a set of small
pictures, whose methods problem.py gathers. photo_lab.py runs it on one photograph.
"""

from collections.abc import Mapping
from typing import Any

from estlab.engine.core import Array
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.lab import Command, Lab, LabEntry, Migration, Product
from estlab.engine.labs.restore.given_pictures import BUILT_IN_PHOTOS
from estlab.engine.labs.restore.photo_lab import PhotoLab, PhotoState
from estlab.engine.labs.restore.problem import held_out_count
from estlab.engine.labs.restore.results import RestoreState, Scored
from estlab.engine.labs.restore.set_lab import SetLab
from estlab.engine.labs.restore.settings import GROUPS, RestoreSettings
from estlab.engine.labs.restore.touches import touched
from estlab.engine.numerics.optimisers import Learner


def _build(s: RestoreSettings) -> Lab[Any, Any]:
    return PhotoLab(s) if s.is_photo else SetLab(s)


def _next_picture(s: RestoreSettings) -> Mapping[str, Any]:
    """Give the changes that show the next built-in picture. After the last comes the first."""
    count = len(BUILT_IN_PHOTOS) if s.is_photo else held_out_count(s)
    return {"image": s.image % count + 1, "picture": ""}


def _restored_photo(s: RestoreSettings, archives: Mapping[str, Arrays]) -> Array | None:
    """Give the picture that is saved as a PNG. A run on a set has none."""
    return archives["example"]["mixture"] if s.is_photo and archives else None


RESTORE = LabEntry(
    "restore",
    RestoreSettings,
    _build,
    GROUPS,
    (Command("Next picture", "N", (), _next_picture),),
    speed="speed",
    product=Product("restored pictures", picture=_restored_photo),
    touched=touched,
    for_own_data=True,
    numerics=2,
    records={"restore": RestoreState, "scored": Scored, "learner": Learner, "photo": PhotoState},
    migration=Migration(new_defaults=frozenset({"priors"})),
)
