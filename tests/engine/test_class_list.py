"""A class list is read as its site saves it, and comes back with nothing changed but the totals."""

import codecs
import zipfile

import pytest
from classroom import LESSON, classwork_of, lesson_of, work, zip_of

from estlab.engine import cli
from estlab.engine.core.errors import InputError
from estlab.engine.course.class_list import read_class_list
from estlab.engine.course.filled_list import proposed_heading
from estlab.engine.course.gradebook import Gradebook
from estlab.engine.course.list_columns import Columns

FILES = {"a.estlab": work("Ada Byron", "007"), "b.estlab": work("Bo Li", "12")}

# {a} and {b} stand where the totals of Ada and Bo belong, and {new:…} for what a new column adds.
SITES = {
    "Canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (1),Small (2),Current Score\n"
        ",,,,,,Manual Posting,\n"
        "    Points Possible,,,,,10.00,4.00,(read only)\n"
        '"Byron, Ada",55,007,ab,E 1,9.50,{a},95\n'
        '"Li, Bo",56,12,bl,E 1,,{b},\n'
        '"Orr, Zoë",57,13,zo,E 1,,,\n'
        '"Student, Test",58,,3f9a,E 1,,,\n'
    ),
    "Moodle": (
        'Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Online text"\r\n'
        '"Participant 5","Ada Byron",a@b.c,Submitted,{a},4.00,"One\r\n1, 2, 3, 4, 5, 6, 7, ""8"""\r\n'
        '"Participant 6","Bo Li",b@b.c,Submitted,{b},4.00,\r\n'
        '"Participant 7","Zoë Orr",z@b.c,"No submission",,4.00,'
    ),
    "Moodle in another language": (
        "Identifiant;Nom complet;Statut;Note;Note maximale\n"
        "Participant 5;Ada Byron;Remis;{a_comma};4,00\n"
        "Participant 6;Bo Li;Remis;{b};4,00\n"
        "Participant 7;Zoë Orr;Pas de travail;;4,00\n"
    ),
    "Brightspace": (
        "OrgDefinedId,Last Name,First Name,Small Points Grade <Numeric MaxPoints:4>,End-of-Line Indicator\n"
        "#007,Byron,Ada,{a},#\n#12,Li,Bo,{b},#\n#13,Orr,Zoë,,#\n"
    ),
    "Blackboard": (
        '"Last Name"\t"First Name"\t"Student ID"\t"Small [Total Pts: 4 Score] |88"\n'
        '"Byron"\t"Ada"\t"007"\t"{a}"\n"Li"\t"Bo"\t"12"\t"{b}"\n"Orr"\t"Zoë"\t"13"\t""\n'
    ),
}
ENCODINGS = [("utf-8", b""), ("utf-8", codecs.BOM_UTF8), ("cp1252", b"")]
ENCODINGS += [("utf-16-le", codecs.BOM_UTF16_LE), ("utf-16-be", codecs.BOM_UTF16_BE)]


def filled(folder, content, heading="", name="list.csv"):
    """Ada has 3.5 marks, and Bo has 4."""
    classwork = classwork_of(folder, FILES, content, list_name=name)
    (book,) = classwork.books
    for row, mark in zip(book.rows, ("0.5", "1"), strict=False):
        book.give(row, book.questions[2], mark)
    return classwork.filled_list(book, heading)


@pytest.mark.parametrize("site", SITES)
def test_a_sites_file_comes_back_byte_for_byte_but_for_the_totals(tmp_path, site):
    before = SITES[site].format(a="", a_comma="", b="")
    after = SITES[site].format(a="3.5", a_comma="3,5", b="4")
    for codec, mark in ENCODINGS:
        result = filled(tmp_path, mark + before.encode(codec), name="list.xls")
        assert result.content() == mark + after.encode(codec)
    assert result.warnings() == []
    assert [result.book.status(row) for row in result.book.rows] == ["", "", "Missing"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "EE 301 list;\n\nName;ID\nAda Byron;7\nBo Li;12;\nZoë Orr\n\n",
            "EE 301 list;\n\nName;ID;;Lab\nAda Byron;7;;3,5\nBo Li;12;;4\nZoë Orr;;;\n\n",
        ),
        ("sep=,\rID,Name\r007,Ada Byron\r12,Bo Li\r", "sep=,\rID,Name,Lab\r007,Ada Byron,3.5\r12,Bo Li,4\r"),
        ("OrgDefinedId,End\n#007,#\n#12,#\n", "OrgDefinedId,Lab,End\n#007,3.5,#\n#12,4,#\n"),
        ('007,Ada,"1,00"\n12,Bo,"2,00"\n', '007,Ada,"1,00","3,5"\n12,Bo,"2,00",4\n'),
        ("Name\nAda Byron\nBo Li\n", "Name,Lab\nAda Byron,3.5\nBo Li,4\n"),
    ],
)
def test_a_column_is_added_if_there_is_none(tmp_path, before, after):
    assert filled(tmp_path, before, "Lab").content().decode() == after


def test_the_marker_is_warned_of_another_highest_mark_replaced_marks_and_students_left_out(tmp_path):
    result = filled(tmp_path, "Name,ID,Grade,Maximum\nAda Byron,007,2,100.00\nZoë Orr,13,1,100.00\n")
    highest, replaced, left_out = result.warnings()
    assert "out of 100, and the sheet is out of 4" in highest
    assert "1 other value" in replaced
    assert left_out.endswith("left out: Bo Li.")
    assert result.content().endswith(b"007,3.5,100.00\nZo\xc3\xab Orr,13,1,100.00\n")
    with pytest.raises(InputError, match="cannot take the totals"):
        filled(tmp_path, "Name,ID\nAda Byron,007\n", "ID").content()


@pytest.mark.parametrize(
    ("headings", "highest", "marks", "proposed"),
    [
        ("Small (1),Large (2)", "4.00,4.00", "3.00,", "Small (1)"),
        ("Lab 1,Lab 2", "4.00,4.00", "3.00,", "Lab 2"),
        ("Lab 1,Lab 2", "4.00,9.00", "3.00,", "Small"),
        ("Lab 1,Lab 2", "4.00,4.00", ",", "Small"),
    ],
)
def test_a_column_that_may_be_another_sheets_is_not_proposed(tmp_path, headings, highest, marks, proposed):
    text = f"Student,ID,{headings}\nPoints Possible,,{highest}\nAda Byron,007,{marks}\n"
    assert filled(tmp_path, text).heading == proposed


def test_a_number_elsewhere_in_a_heading_does_not_name_the_sheet(tmp_path):
    text = "ID,Sheet 2 <MaxPoints:9 Weight:1>,Quiz <MaxPoints:9>\n007,3,\n"
    classwork = classwork_of(tmp_path, FILES, text)
    book = Gradebook(lesson_of(LESSON.replace("# Small", "# Sheet 1: small")), [], classwork.store)
    assert proposed_heading(classwork.class_list, book) == "Sheet 1"


def test_a_new_column_is_named_as_brightspace_needs_and_is_found_again(tmp_path):
    first = filled(tmp_path, "OrgDefinedId,End-of-Line Indicator\n#007,#\n#12,#\n").content()
    assert first == b"OrgDefinedId,Small Points Grade,End-of-Line Indicator\n#007,3.5,#\n#12,4,#\n"
    assert filled(tmp_path, first).content() == first


@pytest.mark.parametrize(
    ("ada", "bo", "late"),
    [
        ("Lab 1/Byron_Ada_abyr_601/", "Lab 1/Li_Bo_bli2_602/Late Submission - ", True),
        ("Lab 1/Byron_Ada_abyr_601/", "Lab 1/Team 4/Li_Bo_bli2_602/Verspaetete Abgabe - ", True),
        ("Lab 1_abyr_attempt_2026-11-02-14-10-00_", "Lab 1_bli2_attempt_2026-11-03-09-00-00_", False),
    ],
    ids=["ILIAS", "ILIAS in German", "Blackboard"],
)
def test_a_download_is_matched_by_its_user_names(tmp_path, ada, bo, late):
    files = {f"{ada}a.estlab": FILES["a.estlab"], f"{bo}report.pdf": b"%PDF"}
    text = "usr_id,login,lastname,firstname,mark\n601,abyr,Byron,Ada,\n602,bli2,Li,Bo,\n"
    (book,) = classwork_of(tmp_path, files, text).books
    found = [(row.name, book.status(row), bool(row.late)) for row in book.rows]
    assert found == [("Ada Byron", "", False), ("Bo Li", "No work", late)]


def test_columns_that_the_marker_chose_are_remembered(tmp_path):
    text = "Name,ID,Other\nAda Byron,007,x1\nBo Li,12,x2\n"
    classwork = classwork_of(tmp_path, FILES, text)
    classwork.choose_columns(Columns(2, (0,)))
    classwork.store.save()
    assert [person.id for person in classwork_of(tmp_path, FILES, text).people] == ["x1", "x2"]


@pytest.mark.parametrize(
    "text",
    [
        '"First name","Last name","ID number","Email address"\nAda,Byron,007,a@b\nBo,Li,12,c@d\n',
        "Identifier,Full name,ID number,Status\nParticipant 5,Ada Byron,007,x\nParticipant 6,Bo Li,12,x\n",
        "ID,Vollständiger Name,Matrikelnummer,Status\nTeilnehmer/in5,Ada Byron,007,a\nTN6,Bo Li,12,b\n",
        "Vorname;Nachname;Matrikelnummer\nAda;Byron;007\n\nBo;Li;12\n",
        "Student list,2026,\nTerm 1\n,,\nGiven name,Surname,Student no\nAda,Byron,007\nBo,Li,12\nThe end\n",
        "Etunimi,Sukunimi,Numero\nAda,Byron,007\nBo,Li,12\n",
        "007\tAda\tByron\n12\tBo\tLi\n",
    ],
)
def test_the_columns_are_found(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8-sig")
    students = read_class_list(tmp_path / "a.csv", {"12"}).students
    assert [(student.name, student.id) for student in students] == [("Ada Byron", "007"), ("Bo Li", "12")]


def test_a_workbook_is_read_and_comes_back_as_csv(tmp_path):
    def row(*cells):
        return "".join(
            f'<table:table-cell office:value-type="string"><text:p>{c}</text:p></table:table-cell>'
            for c in cells
        )

    rows = "".join(
        f"<table:table-row>{row(*cells)}</table:table-row>" for cells in (("Name", "ID"), ("Li, Bo", "12"))
    )
    table = f'<table:table table:name="A">{rows}</table:table>'
    with zipfile.ZipFile(tmp_path / "made.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")
    result = filled(tmp_path, (tmp_path / "made.ods").read_bytes(), name="list.ods")
    assert result.class_list.file.suffix == ".csv"
    assert "Its sheet “A” is saved as CSV" in result.warnings()[0]
    assert result.content().decode("utf-8-sig") == 'Name,ID,Small\r\n"Li, Bo",12,4\r\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "0 rows"),
        ("Name,ID\n", "no column of names or IDs"),
        ('Name,ID\n"Ada,1\nBo,2\n', "row 2: a quotation"),
    ],
)
def test_a_useless_list_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_class_list(tmp_path / "a.csv", {"12"})


def test_the_command_line_writes_either_gradebook_and_never_over_the_list(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.zip").write_bytes(zip_of({"a.estlab": work("Ada Byron", "007", why="")}))
    (tmp_path / "key.md").write_text(LESSON)
    (tmp_path / "list.csv").write_text("Name,ID\nAda Byron,007\nBo Li,12\n")
    words = ["verify", "in.zip", "--lesson", "key.md", "--class-list", "list.csv", "--gradebook"]
    assert cli.main([*words[:4], "--gradebook", "plain.csv"], None) == 0
    assert (tmp_path / "plain.csv").read_text("utf-8-sig").split("\n")[1:3] == ['"007","Ada Byron",3', ""]
    assert cli.main([*words, "proposed.csv"], None) == 0
    assert (tmp_path / "proposed.csv").read_text() == "Name,ID,Small\nAda Byron,007,3\nBo Li,12,\n"
    assert "with the totals in the column Small" in capsys.readouterr().out
    assert cli.main([*words, "back.csv", "--grade-column", "Lab"], None) == 0
    assert (tmp_path / "back.csv").read_text() == "Name,ID,Lab\nAda Byron,007,3\nBo Li,12,\n"
    assert "no column Lab, so it is added" in capsys.readouterr().out
    assert cli.main([*words, "list.csv"], None) == 2
    assert cli.main(["verify", "in.zip", "--grade-column", "Lab"], None) == 2
