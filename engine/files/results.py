"""The folder that a run writes its results into. A run replaces only what an earlier run wrote."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from estlab.engine.core import Array
from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.files.archives import npz_bytes
from estlab.engine.files.disk import make_folder, read_bytes, read_text, write_files
from estlab.engine.files.experiments import MAX_BYTES, SIGNATURE, experiment_text, read_experiment
from estlab.engine.files.exports import FIGURE_FORMATS, is_input, table_text
from estlab.engine.files.pictures import PICTURE_NAME, png_bytes
from estlab.engine.files.resources import preset_view
from estlab.engine.files.run_figures import RunFigures
from estlab.engine.files.sounds import wav_bytes
from estlab.engine.labs import Experiment

EXPERIMENT_FILE = "experiment.toml"
RECORD_FILE = ".estlab-results"  # the name and digest of each file that the last run wrote

_SUFFIXES = {f".{kind}" for kind in ("csv", "npz", "wav", "gif", *FIGURE_FORMATS)}
_WRITTEN_TOGETHER = 10  # seconds


class ResultsFolder:
    def __init__(
        self,
        folder: Path,
        experiment: Experiment,
        figures: RunFigures = RunFigures(),
        source: Path | None = None,
    ) -> None:
        """source: the file that the experiment was read from. It refuses all that is known before the run."""
        self._folder, self._experiment, self._figures, self._source = folder, experiment, figures, source
        if not self._keeps_experiment():
            self._refuse_to_replace([EXPERIMENT_FILE], self._unrecorded([EXPERIMENT_FILE]))
        make_folder(folder)

    def check(self, run: Run) -> None:
        """Refuses early in a run what `write` would refuse at its end."""
        recorded = self._record()
        others = (path for path in self._folder.glob("*") if path.suffix.lower() in _SUFFIXES)
        if any(not self._is_replaceable(path.name, recorded) for path in others):
            names = self._names(run, self._figures)
            self._refuse_to_replace(names, self._unrecorded(names))

    def write(self, run: Run) -> list[str]:
        """Writes all the files or none, and clears the earlier run's. Returns the names of those written."""
        contents = self._contents(run)
        recorded = self._record()
        unrecorded = []
        if self._predates_records():
            unrecorded = self._unrecorded([*self._names(run, RunFigures(FIGURE_FORMATS)), EXPERIMENT_FILE])
        record = {}
        if not self._keeps_experiment():
            contents[EXPERIMENT_FILE] = experiment_text(self._experiment, self._folder).encode()
        elif EXPERIMENT_FILE in unrecorded:
            record[EXPERIMENT_FILE] = _digest_of(self._folder / EXPERIMENT_FILE)
        else:
            record[EXPERIMENT_FILE] = recorded.get(EXPERIMENT_FILE, "")
        self._refuse_to_replace(contents, unrecorded)

        record |= {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
        earlier = [path.name for path in self._folder.glob("*") if self._is_replaceable(path.name, recorded)]
        stale = [name for name in (*earlier, *unrecorded) if name not in record]
        if unrecorded:
            contents[self._backup_name()] = self._zipped(unrecorded)
        files = {self._folder / name: data for name, data in contents.items()}
        files[self._folder / RECORD_FILE] = json.dumps(record, indent=1, sort_keys=True).encode()
        write_files(files, remove=[self._folder / name for name in stale])
        return list(contents)

    def _contents(self, run: Run) -> dict[str, bytes]:
        lab, state = run.lab, run.state
        contents = {f"{name}.csv": table_text(table).encode() for name, table in lab.tables(state).items()}
        contents |= {f"{name}.npz": npz_bytes(arrays) for name, arrays in lab.archives(state).items()}
        contents |= {f"{name}.wav": wav_bytes(lab.sound(state, name)) for name in lab.sound_names}
        contents |= {name: png_bytes(pixels) for name, pixels in self._pictures(run).items()}
        return contents | self._figures.contents(
            run, preset_view(self._experiment) if self._figures.animation else ""
        )

    def _names(self, run: Run, figures: RunFigures) -> list[str]:
        return [
            *(f"{name}.csv" for name in run.lab.tables(run.state)),
            *(f"{name}.npz" for name in run.lab.archives(run.state)),
            *(f"{name}.wav" for name in run.lab.sound_names),
            *self._pictures(run),
            *figures.names(run),
        ]

    def _pictures(self, run: Run) -> dict[str, Array]:
        product = self._experiment.entry.product
        pixels = product.picture(run.lab.settings, run.lab.archives(run.state)) if product else None
        return {} if pixels is None else {f"{PICTURE_NAME}.png": pixels}

    def _keeps_experiment(self) -> bool:
        """Whether the folder's experiment file is the very one that is run, so that it stays as it is."""
        path = self._folder / EXPERIMENT_FILE
        return self._is_source(path) and _is_signed(path) and read_experiment(path) == self._experiment

    def _is_source(self, path: Path) -> bool:
        return self._source is not None and path.exists() and path.samefile(self._source)

    def _is_read(self, path: Path) -> bool:
        return self._is_source(path) or is_input(path, self._experiment.settings)

    def _record(self) -> dict[str, str]:
        """A missing or damaged record vouches for no file."""
        with suppress(InputError, ValueError, RecursionError):
            if isinstance(record := json.loads(read_bytes(self._folder / RECORD_FILE, MAX_BYTES)), dict):
                return record
        return {}

    def _is_replaceable(self, name: str, recorded: dict[str, str]) -> bool:
        path = self._folder / name
        return bool(recorded.get(name)) and not self._is_read(path) and _digest_of(path) == recorded[name]

    def _predates_records(self) -> bool:
        return not os.path.lexists(self._folder / RECORD_FILE) and _is_signed(self._folder / EXPERIMENT_FILE)

    def _unrecorded(self, names: Collection[str]) -> list[str]:
        """Those that seem to be results of a release that kept no record: they are as old as its experiment.

        Nothing proves that they were not edited, so they go into a backup before they are replaced.
        """
        if not self._predates_records():
            return []
        experiment = self._folder / EXPERIMENT_FILE
        text, written = read_text(experiment, MAX_BYTES), experiment.stat().st_mtime
        return [
            name
            for name in names
            if (path := self._folder / name).is_file()
            and abs(path.stat().st_mtime - written) <= _WRITTEN_TOGETHER
            and f'"./{name}' not in text  # which names the inputs of that run
            and not is_input(path, self._experiment.settings)
        ]

    def _refuse_to_replace(self, names: Collection[str], unrecorded: Collection[str]) -> None:
        recorded = self._record()
        for name in names:
            path = self._folder / name
            if self._is_read(path):
                cause = "which this run reads"
            elif not os.path.lexists(path) or name in unrecorded or self._is_replaceable(name, recorded):
                continue
            elif name in recorded:
                cause = "which has been changed since the last run"
            else:
                cause = "which no run is known to have written"
            raise InputError(
                f"The results would replace your file {path}, {cause}. Choose another folder, or rename it."
            )

    def _backup_name(self) -> str:
        name = "earlier-results.zip"
        while os.path.lexists(self._folder / name):
            name = f"more-{name}"
        return name

    def _zipped(self, names: Collection[str]) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in (self._folder / name for name in names):
                try:
                    archive.write(path, path.name)
                except OSError as error:
                    raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        return buffer.getvalue()


def _is_signed(path: Path) -> bool:
    with suppress(InputError):
        return path.is_file() and read_text(path, MAX_BYTES).startswith(SIGNATURE)
    return False


def _digest_of(path: Path) -> str:
    """It is empty for a link, a folder or a file that cannot be read, since a run writes none of them."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
