"""The folder that a run writes its results into. A run replaces only what an earlier run wrote."""

import io
import os
import zipfile
from collections.abc import Collection
from pathlib import Path

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.files.archives import npz_bytes
from estlab.engine.files.disk import make_folder, write_files
from estlab.engine.files.experiments import experiment_text, read_experiment
from estlab.engine.files.exports import FIGURE_FORMATS, is_input, table_text
from estlab.engine.files.pictures import PICTURE_NAME, png_bytes
from estlab.engine.files.resources import preset_view
from estlab.engine.files.results_record import (
    EXPERIMENT_FILE,
    RECORD_FILE,
    Record,
    digest_of_bytes,
    digest_of_file,
    is_signed,
    is_unchanged,
    lacks_its_record,
    likely_results,
    read_record,
    record_bytes,
)
from estlab.engine.files.run_figures import RunFigures
from estlab.engine.files.sounds import wav_bytes
from estlab.engine.labs import Experiment

_RESULT_SUFFIXES = {f".{kind}" for kind in ("csv", "npz", "wav", "gif", *FIGURE_FORMATS)}
_BACKUP_FILE = "earlier-results.zip"


class ResultsFolder:
    """Make it before a run, call `check` once the run has begun, and call `write` at its end.

    Each of these refuses all that is known by then, so that a long run is not wasted.
    """

    def __init__(
        self,
        folder: Path,
        experiment: Experiment,
        figures: RunFigures = RunFigures(),
        source: Path | None = None,
    ) -> None:
        """`source` is the file that the experiment was read from, if there is one."""
        self._folder = folder
        self._experiment = experiment
        self._figures = figures
        self._source = source
        if not self._keeps_experiment():
            self._refuse_to_replace([EXPERIMENT_FILE], self._unrecorded_results([EXPERIMENT_FILE]))
        make_folder(folder)

    def check(self, run: Run) -> None:
        """Refuse early in a run what `write` would refuse at its end."""
        record = read_record(self._folder)
        paths = [path for path in self._folder.glob("*") if path.suffix.lower() in _RESULT_SUFFIXES]
        if all(self._is_replaceable(path, record) for path in paths):
            return  # Nothing can clash, so the results' names need not be worked out.
        names = self._result_names(run, self._figures)
        self._refuse_to_replace(names, self._unrecorded_results(names))

    def write(self, run: Run) -> list[str]:
        """Write all the files or none, and remove the earlier run's. Return the names of those written.

        The record lists each file that a run wrote, with its digest. Releases before 0.4 kept none, so
        their results are "unrecorded".
        """
        contents = self._result_contents(run)
        old_record = read_record(self._folder)
        unrecorded = self._all_unrecorded_results(run)
        new_record = {}
        if not self._keeps_experiment():
            contents[EXPERIMENT_FILE] = experiment_text(self._experiment, self._folder).encode()
        elif EXPERIMENT_FILE in unrecorded:
            new_record[EXPERIMENT_FILE] = digest_of_file(self._folder / EXPERIMENT_FILE)
        else:  # If the user has edited the file, it must still count as edited next time.
            new_record[EXPERIMENT_FILE] = old_record.get(EXPERIMENT_FILE, "")
        self._refuse_to_replace(contents, unrecorded)
        new_record |= {name: digest_of_bytes(content) for name, content in contents.items()}

        earlier = [path.name for path in self._folder.glob("*") if self._is_replaceable(path, old_record)]
        stale = [self._folder / name for name in (*earlier, *unrecorded) if name not in new_record]
        if unrecorded:  # Nothing proves that these were not edited, so a copy is kept.
            contents[self._backup_name()] = self._zipped(unrecorded)
        files = {self._folder / name: content for name, content in contents.items()}
        files[self._folder / RECORD_FILE] = record_bytes(new_record)
        write_files(files, remove=stale)
        return list(contents)

    def _result_contents(self, run: Run) -> dict[str, bytes]:
        """Return each result's file, by name."""
        lab = run.lab
        contents = {}
        for name, table in lab.tables(run.state).items():
            contents[f"{name}.csv"] = table_text(table).encode()
        for name, arrays in lab.archives(run.state).items():
            contents[f"{name}.npz"] = npz_bytes(arrays)
        for name in lab.sound_names:
            contents[f"{name}.wav"] = wav_bytes(lab.sound(run.state, name))
        for name, pixels in self._pictures(run).items():
            contents[name] = png_bytes(pixels)
        usual_tab = preset_view(self._experiment) if self._figures.animation else ""
        return contents | self._figures.contents(run, usual_tab)

    def _result_names(self, run: Run, figures: RunFigures) -> list[str]:
        """Return the names of the results' files, without making the files."""
        return [
            *(f"{name}.csv" for name in run.lab.tables(run.state)),
            *(f"{name}.npz" for name in run.lab.archives(run.state)),
            *(f"{name}.wav" for name in run.lab.sound_names),
            *self._pictures(run),
            *figures.names(run),
        ]

    def _pictures(self, run: Run) -> dict[str, Array]:
        """Return the pixels of the picture that the lab has made, if any, by the name of its file."""
        product = self._experiment.entry.product
        if product is None:
            return {}
        pixels = product.picture(run.lab.settings, run.lab.archives(run.state))
        return {} if pixels is None else {f"{PICTURE_NAME}.png": pixels}

    def _keeps_experiment(self) -> bool:
        """Return whether the folder's experiment file is the very one that is run, and so stays as it is."""
        path = self._folder / EXPERIMENT_FILE
        return self._is_source(path) and is_signed(path) and read_experiment(path) == self._experiment

    def _is_source(self, path: Path) -> bool:
        """Return whether the experiment was read from this file."""
        return self._source is not None and path.exists() and path.samefile(self._source)

    def _is_read_by_run(self, path: Path) -> bool:
        return self._is_source(path) or is_input(path, self._experiment.settings)

    def _is_replaceable(self, path: Path, record: Record) -> bool:
        """Return whether the last run wrote this file, it is unchanged, and this run does not read it."""
        return is_unchanged(path, record) and not self._is_read_by_run(path)

    def _unrecorded_results(self, names: Collection[str]) -> list[str]:
        """Return those of the files that seem to be the results of a run that left no record."""
        if not lacks_its_record(self._folder):
            return []
        likely = likely_results(self._folder, names)
        return [name for name in likely if not is_input(self._folder / name, self._experiment.settings)]

    def _all_unrecorded_results(self, run: Run) -> list[str]:
        """Return every such file that a run of this lab could have written, with figures in any format."""
        if not lacks_its_record(self._folder):
            return []
        names = self._result_names(run, RunFigures(FIGURE_FORMATS))
        return self._unrecorded_results([*names, EXPERIMENT_FILE])

    def _refuse_to_replace(self, names: Collection[str], unrecorded: Collection[str]) -> None:
        """Refuse if any of the names belongs to a file of the user's. The `unrecorded` ones do not."""
        record = read_record(self._folder)
        for name in names:
            path = self._folder / name
            if self._is_read_by_run(path):
                cause = "which this run reads"
            elif not os.path.lexists(path) or name in unrecorded or is_unchanged(path, record):
                continue
            elif name in record:
                cause = "which has been changed since the last run"
            else:
                cause = "which no run is known to have written"
            advice = "Choose another folder, or rename it."
            raise InputError(f"The results would replace your file {path}, {cause}. {advice}")

    def _backup_name(self) -> str:
        """Return a name for the zip of earlier results that no file in the folder has."""
        name = _BACKUP_FILE
        while os.path.lexists(self._folder / name):
            name = f"more-{name}"
        return name

    def _zipped(self, names: Collection[str]) -> bytes:
        """Return a zip archive of these files in the folder."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name in names:
                path = self._folder / name
                try:
                    archive.write(path, name)
                except OSError as error:
                    raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        return buffer.getvalue()
