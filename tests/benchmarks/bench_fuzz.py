"""Changes small valid files at random. Each must then work, or be refused with an InputError."""

import io
import os
import random
import re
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
from estlab.engine.files.pictures import read_picture
from estlab.engine.files.resources import resource_text
from estlab.engine.files.sounds import read_sound, wav_bytes
from estlab.engine.files.tables import read_table
from estlab.engine.lessons.library import for_students, read_lesson

sys.path.insert(0, str(ROOT / "tests" / "helpers"))

SECONDS = float(os.environ.get("SECONDS_EACH", 10))
WORDS = [b"", b"0", b"-1", b"1e308", b"1e-320", b"nan", b"inf", b"9" * 30, b"0.5", b"null", b"true", b"[]"]
WORDS += [b"{}", b'"', b'""', b"\n", b",", b";", b"\0", b"\xff", b"=1", b"../a", "²".encode(), b"$", b"```"]
PIECES = ["0", "1", "2", "0.5", "1e30", "1e-30", "1e999", "pi", "True", "1j", "@", "@", "@", "@"]
SHAPES = ["({} + {})", "({} - {})", "{}*{}", "{}/{}", "({})^{}", "-{}", "max({}, {})", "({} < {})"]
SHAPES += [f"{name}({{}})" for name in ("exp", "log", "sigmoid", "abs", "sqrt", "sign", "floor", "tanh")]


def changed(data, rng):
    """Change a word, a line or a byte. In a zip, most often change a file inside it."""
    if data.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(data)) and rng.random() < 0.8:
        return changed_inside(data, rng)
    pattern = rng.choice([rb"[\w.-]+", rb"[\d.]+", rb"[^\n]*\n", rb"(?s).", rb"(?s)."])
    places = list(re.finditer(pattern, data[: rng.choice([200, len(data)])]))
    if not places or rng.random() < 0.03:
        return data[: rng.randrange(len(data) + 1)]
    place, other = rng.choice(places), rng.choice(places)[0]
    new = rng.choice([rng.choice(WORDS), rng.choice(WORDS), other, other * 2, rng.randbytes(len(place[0]))])
    if pattern == rb"(?s).":
        new = rng.choice([b"\0", b"\1", b"\xff", rng.randbytes(1)])
    if len(place[0]) > 1 and rng.random() < 0.1:
        return data.replace(place[0], new)
    return data[: place.start()] + new + data[place.end() :]


def changed_inside(data, rng):
    from classroom import zip_of

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    except Exception:  # An earlier change has broken the zip itself.
        return data
    if files:
        (name,) = rng.choices(list(files), [1 + len(content) for content in files.values()])
        content = files.pop(name)
        if rng.random() < 0.1:
            files["a" + changed(name.encode(), rng).decode(errors="replace")] = content
        elif rng.random() < 0.95:
            files[name] = changed(content, rng)
    return zip_of(files)


def written(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def tables():
    import openpyxl

    rows = np.random.default_rng(0).normal(size=(14, 3)).round(2)
    lines = [["When", "a", "b (V)", "c"], *([f"2024-01-{n + 10}", *r] for n, r in enumerate(rows.tolist()))]
    book, text = openpyxl.Workbook(), "".join(",".join(map(str, line)) + "\n" for line in lines)
    for line in lines:
        book.active.append(line)
    return {
        "a.csv": text.encode(),
        "b.csv": ("A title\n\n" + text.replace(",", ";").replace(".", ",") + "Sum;1;2;3\n").encode(),
        "a.txt": text.replace(",", "\t").encode("utf-16"),
        "a.dat": text.replace(",", "  ").encode(),
        "a.xlsx": written(book.save),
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


def readers(folder):
    """Give each kind's valid files, and what the app does with one."""
    from classroom import LESSON, lesson_of, work_of, zip_of

    marker, work = Marker([lesson_of()], run_code=False), work_of()
    download = {"Ada_5_assignsubmission_file/a.estlab": work, "bo_12_3456_b.zip": zip_of({"b.pdf": b"%PDF"})}
    (source := folder / "class.zip").write_bytes(zip_of(download))

    def mark(hand_ins, class_list=None):
        classwork = Classwork(hand_ins)
        classwork.check(marker, class_list)
        take_in_spreadsheets(classwork)
        for book in classwork.books:
            for _, row in feedback_names(book):
                book.give(row, book.questions[-1], "1")
                list(feedback_parts(book, row, with_solutions=True))
            book.csv_bytes(each_question=True), book.unfinished()
            if filled := classwork.filled_list(book):
                filled.content(), filled.warnings(), filled.preview()
        return classwork

    def mark_beside(path):
        """Mark with a changed file of marks in its place, and then clear that away."""
        try:
            MarksFile(folder / "marks.csv").write(mark(source))
        finally:
            for name in (path.name, "marks.csv", ".marks.csv.written"):
                (folder / name).unlink(missing_ok=True)

    old_marks = {path.name: path.read_bytes() for path in (ROOT / "tests/engine/saved/marks-0.4").iterdir()}
    photo = partial(begin, "restore", 1, dataset="photos", task="denoise")
    echo = partial(begin, "classical", scenario="echo", mode="fit", n=200)
    return {
        "tables": (tables(), lambda path: begin("measured", file=read_table(path), trials=2)),
        "pictures": (pictures(), lambda path: photo(picture=read_picture(path))),
        "sounds": (
            {"a.wav": wav_bytes(np.sin(np.arange(900.0)))},
            lambda path: echo(far_speaker=read_sound(path)),
        ),
        "lessons": (
            {"a.md": LESSON.encode(), "b.md": resource_text("lessons", "bayes.md").encode()},
            lambda path: for_students(read_lesson(path)),
        ),
        "answer keys": ({"key.zip": zip_of({"keys/a.md": LESSON, "keys/b.md": LESSON})}, read_keys),
        "hand-ins": ({"late.zip": source.read_bytes()}, mark),
        "class lists": (
            {"class.csv": b"First name,Last name,ID number\nAda,Byron,1\nBo,Li,12\n"},
            partial(mark, source),
        ),
        "typed marks": (old_marks, mark_beside),
    }


def changed_file(folder, files, use, rng):
    name, data = rng.choice(list(files.items()))
    for _ in range(rng.randrange(1, 4)):
        data = changed(data, rng)
    (folder / name).write_bytes(data)
    return (name, data[:1500]), partial(use, folder / name)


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
