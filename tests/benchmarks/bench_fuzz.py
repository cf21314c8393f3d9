"""Changes small valid files at random. Each must then work, or be refused with an InputError."""

import io
import os
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from measuring import ROOT, experiment, report
from PIL import Image
from scipy.io import savemat

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.course.classwork import Classwork
from estlab.engine.course.feedback import feedback_names, feedback_parts
from estlab.engine.course.keys import read_keys
from estlab.engine.course.marking import Marker
from estlab.engine.course.marks_file import MarksFile, take_in_spreadsheets
from estlab.engine.course.store import FOLDER_NAME, Kind
from estlab.engine.files.archives import npz_bytes
from estlab.engine.files.pictures import read_generator, read_picture
from estlab.engine.files.resources import resource_text
from estlab.engine.files.sounds import read_sound
from estlab.engine.files.tables import read_table
from estlab.engine.lessons.library import for_students, read_lesson

sys.path.insert(0, str(ROOT / "tests" / "helpers"))

SECONDS = float(os.environ.get("SECONDS_EACH", 10))
SEARCHED = 20_000  # bytes, in which a place to change is looked for
WORDS = [b"", b"0", b"-1", b"1e308", b"1e-320", b"nan", b"inf", b"9" * 30, b"0.5", b"null", b"true", b"[]"]
WORDS += [b"{}", b'"', b'""', b"\n", b",", b";", b"\0", b"\xff", b"=1", b"../a", "²".encode(), b"$", b"```"]
PIECES = ["0", "1", "2", "0.5", "1e30", "1e-30", "1e999", "pi", "True", "1j", "@", "@", "@", "@"]
SHAPES = ["({} + {})", "({} - {})", "{}*{}", "{}/{}", "({})^{}", "-{}", "max({}, {})", "({} < {})"]
SHAPES += [f"{name}({{}})" for name in ("exp", "log", "sigmoid", "abs", "sqrt", "sign", "floor", "tanh")]


def changed(data, rng):
    """Change a word, a line or a byte. In a zip, most often change a file inside it."""
    if data.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(data)) and rng.random() < 0.8:
        return changed_inside(data, rng)
    if data.startswith(b"\x93NUMPY") and rng.random() < 0.5:
        return changed_array(data, rng)
    pattern = rng.choice([rb"[\w.-]+", rb"[\d.]+", rb"[^\n]*\n", rb"(?s).", rb"(?s)."])
    anywhere = rng.randrange(max(1, len(data) - SEARCHED))
    stretch = rng.choice([(0, 200), (anywhere, anywhere + SEARCHED)])
    places = list(re.compile(pattern).finditer(data, *stretch))
    if not places or rng.random() < 0.03:
        return data[: rng.randrange(len(data) + 1)]
    place, other = rng.choice(places), rng.choice(places)[0]
    new = rng.choice([rng.choice(WORDS), rng.choice(WORDS), other, other * 2, rng.randbytes(len(place[0]))])
    if pattern == rb"(?s).":
        new = rng.choice([b"\0", b"\1", b"\xff", rng.randbytes(1)])
    if len(place[0]) > 1 and rng.random() < 0.1:
        return data.replace(place[0], new)
    return data[: place.start()] + new + data[place.end() :]


def changed_array(data, rng):
    """Give a sound .npy file whose array has another shape, type or size of number."""
    try:
        array = np.load(io.BytesIO(data))
        with np.errstate(all="ignore"):
            changes = [
                lambda: array[:0],
                lambda: array[:1],
                lambda: array[None],
                lambda: array.T,
                lambda: array.ravel()[0],
                lambda: array[..., :2].astype(
                    rng.choice(["U3", "S3", "c8", "?", "i1", "f2", ">f4", "M8[s]"])
                ),
                lambda: (array * rng.choice([0, -1, 1e-30, 1e3, 1e5, 1e30, np.nan])).astype(array.dtype),
            ]
            return written(partial(np.save, arr=rng.choice(changes)()))
    except Exception:  # An earlier change has broken the file, or this change does not suit the array.
        return data


def changed_inside(data, rng):
    from classroom import zip_of

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    except Exception:  # An earlier change has broken the zip itself.
        return data
    if files:
        (name,) = rng.choices(list(files), [1 + len(content) ** 0.25 for content in files.values()])
        content = files.pop(name)
        if rng.random() < 0.1:
            files["a" + changed(name.encode(), rng).decode(errors="replace")] = content
        elif rng.random() < 0.95:
            files[name] = changed(content, rng)
    return zip_of(files)


def written(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(lines):
    import openpyxl

    book = openpyxl.Workbook()
    for line in lines:
        book.active.append(line)
    return written(book.save)


def tables():
    rows = np.random.default_rng(0).normal(size=(14, 3)).round(2)
    lines = [["When", "a", "b (V)", "c"], *([f"2024-01-{n + 10}", *r] for n, r in enumerate(rows.tolist()))]
    text = "".join(",".join(map(str, line)) + "\n" for line in lines)
    sums = ";".join(f"{total:.2f}" for total in rows.sum(axis=0)).replace(".", ",")
    log = "".join(f"12:00:{n + 10}.5 -> a={a} b: {b} V, c={c}\n" for n, (a, b, c) in enumerate(rows.tolist()))
    return {
        "a.csv": text.encode(),
        "b.csv": ("A title\n\n" + text.replace(",", ";").replace(".", ",") + f"Sum;{sums}\n").encode(),
        "a.txt": text.replace(",", "\t").encode("utf-16"),
        "a.dat": text.replace(",", "  ").encode(),
        "c.csv": ("sep=,\n# A remark\n" + text.replace("\n", '\n,s,"m, or ft",%\n', 1)).encode("utf-8-sig"),
        "b.txt": log.encode(),
        "a.xls": text.replace(",", "\t").encode("cp1252"),
        "a.wav": sounds()["b.wav"],
        "a.xlsx": workbook(lines),
        "a.npy": written(lambda file: np.save(file, rows)),
        "a.npz": written(lambda file: np.savez(file, x=rows[:, :2], y=rows[:, 2])),
        "a.mat": written(lambda file: savemat(file, {"x": rows[:, :2], "y": rows[:, 2:]})),
    }


def pictures():
    picture = Image.fromarray(np.random.default_rng(0).integers(256, size=(9, 12, 3), dtype=np.uint8))
    (exif := Image.Exif())[0x0112] = 6
    kinds = {"png": ("RGBA", "P", "I;16"), "jpeg": ("RGB", "CMYK"), "tiff": ("RGB", "F"), "webp": ("RGB",)}
    return {
        f"{number}.{kind}": written(partial(picture.convert(mode).save, format=kind, exif=exif))
        for kind, modes in kinds.items()
        for number, mode in enumerate(modes)
    }


def begin(lab, steps=2, **values):
    run = Run.begin(experiment(lab, **values).build())
    run = run.seek(steps, threads=1)
    if run.index >= run.lab.first:
        run.view(), run.lab.tables(run.state)


def formula(variables, rng, depth=3):
    if not depth or rng.random() < 0.15:
        return rng.choice(PIECES).replace("@", rng.choice(variables))
    return rng.choice(SHAPES).format(*(formula(variables, rng, depth - 1) for _ in range(2)))


def typed_formula(rng):
    def text(variables, usual):
        typed = changed(usual.encode(), rng).decode(errors="replace")
        return rng.choice([usual, typed, *(formula(variables, rng, depth) for depth in (1, 2, 3))])

    small = {"n_x": 2, "n_y": 2, "snr_sweep": [], "n_t_sweep": [], "trials": 20}
    lab, values = rng.choice(
        [
            ("linear", small | {"nonlinearity": "formula", "formula": text("v", "2*tanh(v) - v^3/3")}),
            ("gan", {"loss": "typed", "phi": text("t", "-exp(-t/2)"), "psi": text("t", "-exp(t/2)")}),
            (
                "classical",
                {"scenario": "formula", "formula": text("zzab", "a + z + b*tanh(z)")}
                | {"n": 20, "n_sweep": [], "trials": 4, "iterations": 5},
            ),
        ]
    )
    return values, lambda: begin(lab, **values)


def sounds():
    import soundfile

    tone = np.sin(np.arange(2400.0)) / 2
    stereo = np.column_stack([tone, tone[::-1]])
    forms = {
        "a.wav": (tone, "PCM_16"),
        "b.wav": (stereo, "FLOAT"),
        "c.wav": (tone, "ULAW"),
        "a.flac": (stereo, "PCM_24"),
        "a.ogg": (tone, "VORBIS"),
        "a.mp3": (tone, "MPEG_LAYER_III"),
    }
    return {
        name: written(
            partial(soundfile.write, data=data, samplerate=8000, subtype=subtype, format=name[2:].upper())
        )
        for name, (data, subtype) in forms.items()
    }


def generators():
    files = {}
    for model in ("gan", "vae", "diffusion"):
        run = Run.begin(experiment("images", model=model, dataset="clothes", iterations=1).build()).seek(1)
        files[f"{model}.npz"] = npz_bytes(run.lab.archives(run.state)["generator"], compressed=False)
    return files


def restore_with(path):
    """Restore pictures with the prior that the file's name stands for."""
    values = {f"{path.stem}_file": read_generator(path), "priors": [path.stem]}
    begin("restore", 1, dataset="clothes", count=2, search_steps=2, projections_sweep=[], **values)


def class_lists():
    canvas = (
        "Student,ID,SIS User ID,Section,Small (2),Current Score\n    Points Possible,,,,4.00,(read only)\n"
        '"Byron, Ada",55,007,E 1,,95\n"Li, Bo",56,2,E 1,1.50,\n"Student, Test",58,,E 1,,\n'
    )
    moodle = (
        'ID;"Vollständiger Name";Status;Bewertung;Bestwertung;Text\r\n'
        'Teilnehmer/in501;"Ada Byron";"Abgegeben - 2 Stunden zu spät";;4,00;"Eins\r\n""zwei"""\r\n'
        'Teilnehmer/in502;"Bo Li";Abgegeben;;4,00;\r\n'
    )
    brightspace = "OrgDefinedId,Last Name,First Name,End-of-Line Indicator\n#007,Byron,Ada,#\n#2,Li,Bo,#\n"
    blackboard = (
        '"Last Name"\t"Student ID"\t"Small [Total Pts: 4 Score] |8"\n"Byron"\t"007"\t""\n"Li"\t"2"\t""\n'
    )
    return {
        "canvas.csv": canvas.encode("utf-8-sig"),
        "moodle.csv": moodle.encode("cp1252"),
        "brightspace.csv": brightspace.encode(),
        "blackboard.xls": blackboard.encode("utf-16"),
        "titled.txt": b"sep=,\nOur class,,\n\nFirst name,Last name,ID number\nAda,Byron,007\nBo,Li,2\n",
        "bare.tsv": b"007\tAda Byron\n2\tBo Li\n",
        "class.xlsx": workbook([["Name", "ID", "Grade"], ["Ada Byron", "007", 1.5], ["Bo Li", 2, None]]),
    }


class Marking:
    """The class that the saved marks of release 0.4 are about, and all that the app does with it."""

    def __init__(self, folder):
        from classroom import lesson_of, work_of, zip_of

        self.folder = folder
        self.marker = Marker([lesson_of()], run_code=False)
        ada = {"Ada Byron_501_assignsubmission_file/a.estlab": work_of("Ada Byron", "007")}
        self.small_download = zip_of(ada | {"bo_12_3456_b.zip": zip_of({"b.pdf": b"%PDF"})})
        others = {"b.estlab": work_of("Bo Li", "2"), "c.estlab": work_of("Cy Ray", "3")}
        self.source = folder / "in.zip"
        self.source.write_bytes(zip_of(ada | others | {"Di Fox/report.pdf": b"%PDF"}))
        self.class_list = folder / "list.csv"
        self.class_list.write_text("Name,ID\nAda Byron,007\nBo Li,2\nCy Ray,3\nDi Fox,4\n")

    def mark(self, source, class_list=None):
        classwork = Classwork(source)
        classwork.check(self.marker, class_list)
        take_in_spreadsheets(classwork)
        for kind in (Kind.KEY, Kind.CLASS_LIST):
            path = classwork.choices.file(kind)
            if path:
                path.exists()
        for book in classwork.books:
            for _, row in feedback_names(book):
                book.status(row), book.findings(row, None), book.total(row)
                book.give(row, book.questions[-1], "1")
                list(feedback_parts(book, row, with_solutions=True))
            book.csv_bytes(each_question=True), book.unfinished()
            if filled := classwork.filled_list(book):
                filled.content(), filled.warnings(), filled.preview()
        return classwork

    def stored_marks(self):
        """Give the files of a store with an entry of each kind, and of its spreadsheet."""
        classwork = self.mark(self.source, self.class_list)
        classwork.choose_columns(classwork.class_list.columns)
        classwork.assign(classwork.files[0], classwork.people[0])
        classwork.choices.choose_grade_heading(classwork.class_list.headings, "Small", "Lab")
        for kind in (Kind.KEY, Kind.CLASS_LIST):
            classwork.choices.choose_file(kind, self.class_list)
        for kind in (Kind.LATE_FILE, Kind.SPREADSHEET):
            classwork.choices.add_file(kind, self.folder / "gone.csv")
        (book,) = classwork.books
        for kind in (Kind.COMMENT, Kind.ADJUSTMENT, Kind.REASON, Kind.SETTINGS_ID):
            book.write(book.rows[-1], kind, "-10%")
        classwork.store.save()
        MarksFile(self.folder / "marks.csv").write(classwork)
        files = {f"{FOLDER_NAME}/a.json": classwork.store.own_file.read_bytes()}
        files |= {name: (self.folder / name).read_bytes() for name in ("marks.csv", ".marks.csv.written")}
        self._clear(files)
        return files

    def mark_beside(self, files, changed_path):
        """Mark with these files of marks, of which one is changed, and then clear them all away."""
        try:
            (self.folder / FOLDER_NAME).mkdir(exist_ok=True)
            for name, content in files.items():
                if self.folder / name != changed_path:
                    (self.folder / name).write_bytes(content)
            MarksFile(self.folder / "marks.csv").write(self.mark(self.source, self.class_list))
        finally:
            self._clear(files)

    def _clear(self, names):
        shutil.rmtree(self.folder / FOLDER_NAME, ignore_errors=True)
        for name in names:
            (self.folder / name).unlink(missing_ok=True)


def readers(folder):
    """Give each kind's valid files, and what the app does with one."""
    from classroom import LESSON, zip_of

    marking = Marking(folder)
    marks = marking.stored_marks()
    old_marks = {path.name: path.read_bytes() for path in (ROOT / "tests/engine/saved/marks-0.4").iterdir()}
    photo = partial(begin, "restore", 1, dataset="photos", task="denoise")
    echo = partial(begin, "classical", scenario="echo", mode="fit", n=200)
    return {
        "tables": (tables(), lambda path: begin("measured", file=read_table(path), trials=2)),
        "pictures": (pictures(), lambda path: photo(picture=read_picture(path))),
        "sounds": (sounds(), lambda path: echo(far_speaker=read_sound(path))),
        "generators": (generators(), restore_with),
        "lessons": (
            {"a.md": LESSON.encode(), "b.md": resource_text("lessons", "bayes.md").encode()},
            lambda path: for_students(read_lesson(path)),
        ),
        "answer keys": ({"key.zip": zip_of({"keys/a.md": LESSON, "keys/b.md": LESSON})}, read_keys),
        "hand-ins": ({"late.zip": marking.small_download}, marking.mark),
        "class lists": (class_lists(), partial(marking.mark, marking.source)),
        "marks": (marks, partial(marking.mark_beside, marks)),
        "marks of 0.4": (old_marks, partial(marking.mark_beside, old_marks)),
    }


def with_file(folder, name, data, use):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    use(path)


def changed_file(folder, files, use, rng):
    name, data = rng.choice(list(files.items()))
    for _ in range(rng.randrange(1, 4)):
        data = changed(data, rng)
    return (name, data[:1500]), partial(with_file, folder, name, data, use)


def fuzz():
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as name:
        kinds = {kind: partial(changed_file, Path(name), *how) for kind, how in readers(Path(name)).items()}
        for kind, make in (kinds | {"formulas": typed_formula}).items():
            counts, faults, until = Counter(), set(), time.process_time() + SECONDS
            while time.process_time() < until and kind.startswith(os.environ.get("KIND", "")):
                given, use = make(random.Random(f"{os.environ.get('SEED', 0)} {counts.total()}"))
                try:
                    use()
                    counts["used"] += 1
                except InputError:
                    counts["refused"] += 1
                except Exception as error:
                    counts["faults"] += 1
                    if (place := traceback.extract_tb(error.__traceback__)[-1][:2]) not in faults:
                        print(given, *traceback.format_exception(error, limit=-5), sep="\n")
                    faults.add(place)
            about = f"{counts.total():,} changed {kind} ({counts['refused']:,} refused)"
            report(f"Faults in {about}", counts["faults"], "", at_most=0)


BENCHMARKS = {"stress-fuzz": fuzz}
