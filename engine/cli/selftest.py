"""The part of `estlab selftest` that needs no window. It finds what to try in the app's own tables."""

import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from estlab.engine.core.lab import LabEntry
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run
from estlab.engine.course.examiner import Examiner
from estlab.engine.course.examiner_pool import examined_side_by_side
from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.files.experiments import parse_experiment, read_experiment, template_text
from estlab.engine.files.exports import FIGURE_FORMATS, panel_bytes
from estlab.engine.files.look import Look
from estlab.engine.files.pictures import read_picture
from estlab.engine.files.resources import Preset, presets, resource_bytes
from estlab.engine.files.results import ResultsFolder
from estlab.engine.files.results_record import EXPERIMENT_FILE
from estlab.engine.files.storyboard import Shot
from estlab.engine.files.tables import read_table
from estlab.engine.labs import LABS, Experiment
from estlab.engine.lessons.library import SHEETS, bundled_lesson

Check = tuple[str, Callable[[], None]]  # Its name, and a function that raises if it fails.

_STEPS = 2  # The first step of some labs only prepares the run.
_PHASES = 10  # A GAN has so many kinds of phase. A sampler's further ones repeat its first.
_SIGNATURES = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise RuntimeError(complaint)


def run_checks(checks: Iterable[Check]) -> int:
    """Print a line for each check, go on after a failure, and return the exit status."""
    began = time.perf_counter()
    count = 0
    failures = 0
    for name, check in checks:
        count += 1
        try:
            check()
        except Exception:
            failures += 1
            print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
        else:
            print(f"ok      {name}", flush=True)
    print(f"{count - failures} of {count} checks passed in {time.perf_counter() - began:.1f} s.")
    return 1 if failures else 0


def engine_checks(folder: Path, quick: bool) -> Iterator[Check]:
    """Yield each check with its name. Files are written to `folder`."""
    for preset in _first_presets() if quick else presets().values():
        yield f"preset {preset.name}", partial(_preset, preset, folder)
    for entry in LABS.values():
        yield f"exports of {entry.name}", partial(_exports, entry)
    yield "users' tables and pictures", partial(_user_files, folder)
    yield "checking a hand-in in another process", _other_process


def _first_presets() -> Iterable[Preset]:
    """Return the first preset of each lab."""
    by_lab: dict[str, Preset] = {}
    for preset in presets().values():
        by_lab.setdefault(preset.experiment().entry.name, preset)
    return by_lab.values()


def _user_files(folder: Path) -> None:
    """Each reader loads a library of its own, which a frozen app could lack."""
    import soundfile
    from PIL import Image
    from scipy.io import savemat

    (folder / "a.csv").write_bytes("T (°C);y\n1,5;2\n2,5;4\n".encode("cp1252"))
    (folder / "a.xlsx").write_bytes(resource_bytes("data", "selftest.xlsx"))
    savemat(folder / "a.mat", {"a": [[1.5, 2], [2.5, 4]]})
    for name in ("a.csv", "a.xlsx", "a.mat"):
        values = read_table(folder / name).arrays["values"].tolist()
        expect(values == [[1.5, 2], [2.5, 4]], f"{name} reads as {values}.")
    soundfile.write(folder / "a.wav", [0.5, -0.25] * 20, 8000, subtype="ULAW")
    expect(len(read_table(folder / "a.wav").arrays["values"]) == 40, "a.wav reads wrongly.")
    for name in ("a.png", "a.jpg", "a.tif", "a.webp", "a.bmp"):
        Image.new("RGB", (9, 9), "white").save(folder / name, compression="tiff_lzw")
        expect(read_picture(folder / name).arrays["pixels"].min() > 250, f"{name} reads wrongly.")


def _other_process() -> None:
    """Marking would hide a process that cannot start, since it then does all the work in this one."""
    sheet = bundled_lesson(SHEETS[0])
    files = {"empty": HandedFile("empty", read=bytes)}
    found = dict(examined_side_by_side(files, {sheet.title: sheet}))
    expect(found == {"empty": Examiner({}, run_code=False).examine(b"")}, f"It gave {found}.")


def _briefly(experiment: Experiment) -> Run:
    run = Run.begin(experiment.build())
    return run.seek(min(_STEPS, run.lab.steps))


def _preset(preset: Preset, folder: Path) -> None:
    """Start the preset, draw it, and repeat it from the file that it saves."""
    experiment = preset.experiment()
    run = _briefly(experiment)
    expect(not run.halted, run.halted)
    for phase in range(min(len(run.lab.phases(run.index)), _PHASES) + 1):
        expect(any(panel.marks for panel in run.showing(phase).view().panels()), "It draws nothing.")
    ResultsFolder(folder, experiment).write(run)
    again = _briefly(read_experiment(folder / EXPERIMENT_FILE))
    expect(again.lab.tables(again.state) == run.lab.tables(run.state), "Its saved file gives other numbers.")


def _exports(entry: LabEntry) -> None:
    """Export every panel and use every format, but not every pair of them."""
    from estlab.engine.files.animation import animation_files, frames_of  # matplotlib is slow to import.

    run = _briefly(parse_experiment(template_text(entry), "the template"))
    frames = frames_of([Shot(run, "First"), Shot(run, "Last")], 2, PanelState())
    expect(animation_files(frames, "gif", "a", Look())["a.gif"].startswith(b"GIF"), "Its GIF is damaged.")
    view = run.view()
    panels = [view.alone(panel) for panel in view.panels()]
    pairs = zip(cycle(panels), cycle(FIGURE_FORMATS))
    for panel, kind in islice(pairs, max(len(panels), len(FIGURE_FORMATS))):
        expect(panel_bytes(panel, kind).startswith(_SIGNATURES[kind]), f"{panel.key}.{kind} is damaged.")
        expect(panel_bytes(panel, "csv").count(b"\n") > 1, f"{panel.key}.csv is empty.")
