import csv

import pytest

from estlab.engine.core.errors import InputError
from estlab.engine.course.marks_file import read_marks, save_marks
from estlab.engine.course.verdicts import Verdict


def verdict(name, number, essay="Because.", right=2.0, lesson="Sheet", file=None):
    answers, marks = {"mse": 0.25, "why": essay}, {"mse": right, "why": None}
    return Verdict(file or f"{name}.estlab", name, number, lesson, "yes", "none", answers, marks, 5)


def type_into(path, changes, separator=",", encoding="utf-8-sig"):
    """Save the file as a spreadsheet does, with these cells changed in its first row."""
    columns, rows = read_marks(path)
    rows[0] |= changes
    for row in rows:
        row |= {key: cell.removesuffix(".0").removeprefix("'") for key, cell in row.items()}
        row["mse answer"] = row["mse answer"].replace(".", "," if separator == ";" else ".")
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys([*columns, *changes])), delimiter=separator)
        writer.writeheader()
        writer.writerows(reversed(rows))


def by_name(path):
    return {row["name"]: row for row in read_marks(path)[1]}


@pytest.mark.parametrize(
    ("separator", "encoding", "mark"), [(",", "utf-8-sig", "2.5"), (";", "cp1252", "2,5")]
)
@pytest.mark.parametrize("with_checksums", [True, False])
def test_a_late_hand_in_keeps_all_that_was_typed(tmp_path, separator, encoding, mark, with_checksums):
    path, early = tmp_path / "marks.csv", [verdict("Zoë", "007", "=1+1"), verdict("Bo", "2")]
    save_marks(early, path)
    type_into(
        path, {"why mark": mark, "mse mark": "1", "notes": "Ask her.", "comment": "Good"}, separator, encoding
    )
    if not with_checksums:
        (tmp_path / ".marks.csv.written").unlink()
    for batch in ([*early, verdict("Cy", "3")], [verdict("Di", "4")], early):
        save_marks(batch, path)
        typed = [by_name(path)["Zoë"][key] for key in ("why mark", "mse mark", "notes", "comment", "id")]
        assert typed == ["2.5", "1", "Ask her.", "Good", "'007"]
    assert [row["name"] for row in read_marks(path)[1]] == ["Bo", "Zoë", "Cy", "Di"]
    assert by_name(path)["Zoë"]["why answer"] == "'=1+1"


def test_automatic_marks_follow_a_corrected_key_and_typed_ones_follow_a_renamed_file(tmp_path):
    save_marks([verdict("Ada", "1"), Verdict("Bo.estlab", problems=["Damaged."])], path := tmp_path / "m.csv")
    type_into(path, {"why mark": "3"})
    assert save_marks([verdict("Ada", "1", "Since.", 0.0, file="v2.estlab"), verdict("Bo", "2")], path) == 1
    ada = by_name(path)["Ada"]
    assert [ada[key] for key in ("file", "mse mark", "why mark", "why answer")] == [
        "v2.estlab",
        "0.0",
        "3",
        "Since.",
    ]
    assert ada["notes"] == "Answer why has changed since you typed its mark."
    assert sorted(by_name(path)) == ["Ada", "Bo"]


def test_each_sheet_of_a_student_has_its_own_row(tmp_path):
    save_marks([verdict("Ada", "1")], path := tmp_path / "m.csv")
    type_into(path, {"why mark": "3"})
    save_marks([verdict("Ada", "1", lesson="Other"), verdict("Ada", "1")], path)
    assert [(row["lesson"], row["why mark"]) for row in read_marks(path)[1]] == [
        ("Sheet", "3"),
        ("Other", ""),
    ]


def test_another_kind_of_file_is_left_alone(tmp_path):
    (path := tmp_path / "data.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="not a marks file"):
        save_marks([verdict("Ada", "1")], path)
    assert path.read_text() == "x,y\n1,2\n"
