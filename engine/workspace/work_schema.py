"""The index of an .estlab file. docs/saved-work.md explains it."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt

from estlab.engine.core import charts
from estlab.engine.core.lab import Cell, Progress
from estlab.engine.core.stored import StoredResults
from estlab.engine.numerics.sampling import streams_digest

FORMAT = 3
SUFFIX, INDEX = ".estlab", "work.json"
MAX_BYTES, MAX_INDEX_BYTES = 1_000_000_000, 100_000_000

# These names, and the names of the records' fields, are part of the format. A new field needs a default.
RESULT_RECORDS: dict[str, type] = {
    "results": StoredResults,
    "progress": Progress,
    "view": charts.View,
    "panel": charts.Panel,
    "axis": charts.Axis,
    "style": charts.Style,
    "legendentry": charts.LegendEntry,
    "sheetrow": charts.SheetRow,
    "tab": charts.Tab,
    "words": charts.Words,
    "story": charts.Story,
    "flow": charts.Flow,
    "line": charts.Line,
    "points": charts.Points,
    "arrows": charts.Arrows,
    "heat": charts.Heat,
    "image": charts.Image,
    "picture": charts.Picture,
    "sheet": charts.Sheet,
    "verticalrule": charts.VerticalRule,
    "box": charts.Box,
    "link": charts.Link,
    "flight": charts.Flight,
}

# JSON can hold half of a character, which no other file or widget can.
Text = Annotated[str, BeforeValidator(lambda s: s.encode(errors="replace").decode() if type(s) is str else s)]
Tree = Any  # as trees.encode makes it


class CheckedResults(BaseModel):
    """Checks the type of every part of decoded results, since they go to the window as they are."""

    model_config = ConfigDict(arbitrary_types_allowed=True, revalidate_instances="always")

    results: StoredResults


class SavedFile(BaseModel):
    name: Text
    about: Text
    arrays: dict[str, int]


class SavedPanelState(BaseModel):
    panel: Text
    filled: bool
    hidden: list[Text]
    tab: Text = ""
    rows: tuple[tuple[Text, ...], ...] = ()


class SavedRun(BaseModel):
    lab: str
    numerics: int = 1  # Formats 1 and 2 give none.
    streams: Text = Field(default_factory=streams_digest)
    release: Text = ""  # It is the file's own, unless the run was carried over from another.
    settings: dict[str, Any]
    edits: list[Any]
    shown: tuple[NonNegativeInt, NonNegativeInt]
    states: dict[NonNegativeInt, Tree]
    results: Tree = None
    summary: list[list[Cell]] = []  # It is all that formats 1 and 2 hold of the results.


class SavedLab(BaseModel):
    run: SavedRun
    pinned: SavedRun | None
    branches: list[SavedRun]
    panel_state: SavedPanelState = Field(alias="sight")


class SavedAnswer(BaseModel):
    text: Text
    time: Text
    stamp: Text
    run: SavedRun | None
    panel_state: SavedPanelState = Field(alias="sight")


class SavedLesson(BaseModel):
    text: Text
    files: dict[str, SavedFile]
    step: NonNegativeInt
    answers: dict[Text, SavedAnswer]


class SavedStudent(BaseModel):
    name: Text
    id: Text
    first_id: Text = ""


class SavedWork(BaseModel):
    format: int
    version: Text
    student: SavedStudent | None
    lab: str
    code: Text
    draft: Text
    lessons: list[SavedLesson]
    labs: dict[str, SavedLab]
