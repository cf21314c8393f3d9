"""The index of an .estlab file. docs/saved-work.md explains it."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt

from estlab.engine.core import charts
from estlab.engine.core.lab import Cell, Progress
from estlab.engine.core.panel_state import PanelState, Zoom
from estlab.engine.core.stored import StoredResults
from estlab.engine.numerics.sampling import streams_digest

FORMAT = 3
SUFFIX = ".estlab"
INDEX = "work.json"
MAX_BYTES = 1_000_000_000  # It counts the members unpacked, since a small zip can hold far more.
MAX_INDEX_BYTES = 100_000_000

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


def _with_whole_characters(text: Any) -> Any:
    """JSON can hold half of a character, which no other file or widget can. It becomes a question mark."""
    return text.encode(errors="replace").decode() if isinstance(text, str) else text


Text = Annotated[str, BeforeValidator(_with_whole_characters)]
Tree = Any  # `trees.encode` makes one.


class CheckedResults(BaseModel):
    """Checks the type of every part of decoded results, since they go to the window as they are."""

    model_config = ConfigDict(arbitrary_types_allowed=True, revalidate_instances="always")

    results: StoredResults


class SavedFile(BaseModel):
    """A user's file as it was read. Its arrays are given by their numbers."""

    name: Text
    about: Text
    arrays: dict[str, int]


class SavedZoom(BaseModel):
    panel: Text
    x: tuple[float, float]
    y: tuple[float, float]


class SavedPanelState(BaseModel):
    """The format calls it a sight. Curves that a lesson left out of the legend are saved as hidden."""

    panel: Text
    filled: bool
    hidden: list[Text]
    tab: Text = ""
    rows: tuple[tuple[Text, ...], ...] = ()
    zooms: list[SavedZoom] = []

    @classmethod
    def of(cls, state: PanelState) -> Self:
        return cls(
            panel=state.panel,
            filled=state.filled,
            hidden=sorted(state.hidden),
            tab=state.tab,
            rows=state.rows,
            zooms=[SavedZoom(panel=zoom.panel, x=zoom.x, y=zoom.y) for zoom in state.zooms],
        )

    def restored(self) -> PanelState:
        zooms = tuple(Zoom(zoom.panel, zoom.x, zoom.y) for zoom in self.zooms)
        return PanelState(self.panel, self.filled, frozenset(self.hidden), self.tab, self.rows, zooms)


class SavedRun(BaseModel):
    lab: str
    numerics: int = 1  # Formats 1 and 2 give none.
    streams: Text = Field(default_factory=streams_digest)
    release: Text = ""  # It is the file's own, unless the run was carried over from another.
    settings: dict[str, Any]
    edits: list[Any]
    shown: tuple[NonNegativeInt, NonNegativeInt]  # These are the step and the phase.
    states: dict[NonNegativeInt, Tree]  # The step is the key.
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
    first_id: Text = ""  # If the ID was corrected, this is the one that chose the settings.


class SavedWork(BaseModel):
    format: int
    version: Text
    student: SavedStudent | None
    lab: str
    code: Text
    draft: Text
    lessons: list[SavedLesson]
    labs: dict[str, SavedLab]
