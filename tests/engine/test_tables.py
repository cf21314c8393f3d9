import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.io import savemat

from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import read_text
from estlab.engine.files.tables import read_table
from estlab.engine.lab_common.columns import chosen, likely_names, names_of, numeric_names, texts_of

NAMES = ["T (°C)", "Maß", "y"]
VALUES = np.array(
    [[20.5, 1234.25, -3], [21.25, 987.5, 4], [-0.125, 15000.75, 5], [22, 1100, 6], [1e-5, 12, 7]]
)
ROWS = [NAMES, *([f"{value:.10g}" for value in row] for row in VALUES)]


def joined(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN, EUROPEAN = joined(ROWS), joined(ROWS, ";").replace(".", ",")
AS_PEOPLE_SAVE = {
    "clean": CLEAN,
    "tabs": joined(ROWS, "\t", "\r\n"),
    "old Mac": joined(ROWS, ",", "\r"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": joined([[f'"{cell.replace(".", ",")}"' for cell in row] for row in ROWS]),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": EUROPEAN.encode("cp1252"),
    "Excel's Unicode text": joined(ROWS, "\t").encode("utf-16"),
    "sep line": "sep=;\n" + EUROPEAN,
    "titles": "Run 7, by the door\nYear,2024\n\n" + CLEAN,
    "padded titles": "Messung;;\nRaum;12;\n;;\n" + EUROPEAN,
    "units": joined([NAMES, ["[K]", "kg", "%"], *ROWS[1:]]),
    "units in words": joined([NAMES, ["Grad", "Pfund", "Stück"], ["Min", "Avg", "Avg"], *ROWS[1:]]),
    "other tables": "k,gain,offset\n1,2,3\n2,2,3\n3,2,1\n\n" + CLEAN + "\nk0,k1\n0.1,0.2\n",
    "summaries": joined(
        [
            [*NAMES, "Run"],
            *([*row, "std"] for row in ROWS[1:]),
            [*(f"{n:.2f}" for n in VALUES.mean(axis=0)), "Average"],
            [*map(str, VALUES.std(axis=0, ddof=1)), "Std Dev"],
        ]
    ),
    "padding": CLEAN + "\0" * 20,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": joined(ROWS, ";", ";;\n"),
    "spaces": joined(ROWS, " ,  ", " \n"),
    "aligned": joined([['"T (°C)"', *NAMES[1:]], *ROWS[1:]], "    "),
    "comments": "# made by a logger\n" + CLEAN + "# the end\n",
    "text and dates": joined(
        [["Day", "Note", *NAMES], *(["10.03.2004", '"a, b; c"', *row] for row in ROWS[1:])]
    ),
    "a note on two lines": joined([["Note", *NAMES], *(['"a\nb"', *row] for row in ROWS[1:])]),
    "a total": joined([["Run", *NAMES], *(["a", *row] for row in ROWS[1:]), ["Total", "63", "18334", "19"]]),
    "thousands": CLEAN.replace("1234.25", '"1,234.25"')
    .replace("15000.75", '"15,000.75"')
    .replace("1100", '"1,100"'),
    "German thousands": EUROPEAN.replace("1234,25", "1.234,25").replace("1100", "1.100"),
    "accountants' minus": CLEAN.replace("-0.125", "(0.125)").replace("-3", "3-"),
    "units in the cells": joined([NAMES, *([f"{a} °C", f"{b}kg", c] for a, b, c in ROWS[1:])]),
    "spaced thousands": EUROPEAN.replace("1234,25", "1\u202f234,25").replace("-3", "−3"),
}


def read(tmp_path, content, name="a.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name)


def numbers(table, names=NAMES):
    return chosen(table, names, (), "columns", 1).values()


@pytest.mark.parametrize("how", AS_PEOPLE_SAVE)
def test_files_as_people_save_them_read_like_a_clean_one(tmp_path, how):
    table = read(tmp_path, AS_PEOPLE_SAVE[how])
    assert (numbers(table).tolist(), numeric_names(table), len(table.arrays["lines"])) == (
        VALUES.tolist(),
        NAMES,
        5,
    )


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("x\n1,5\n2,25\n3,5\n", ["x"], [1.5]),
        ("x\n1.5\nerror\n3.5\n4\n5\n", ["x"], [1.5]),
        ("1.5,2\n3,4\n", ["column 1", "column 2"], [1.5, 2]),
        ("x,y\n1.234,\n5,\n", ["x", "y"], pytest.approx([1.234, np.nan], nan_ok=True)),
        ("a,\tb\n1.5,\t2\n3,\t4\n", ["a", "b"], [1.5, 2]),
        ("a,b\n1,5\n2,7\n3,9\n", ["a", "b"], [1, 5]),
        ("# a b\n1 5\n2 7\n", ["a", "b"], [1, 5]),
        ("a;b\n1.250;2.125\n3.375;4.500\n", ["a", "b"], [1.25, 2.125]),
        ("a;b\n1,250;2,5\n3,375;4,5\n", ["a", "b"], [1.25, 2.5]),
        (",a,a\n0,2,3\n1,4,6\n", ["column 1", "a", "a (3)"], [0, 2, 3]),
        ("850,852,fat\n.1,.3,9\n.2,.1,8\n.4,.4,7\n", ["850", "852", "fat"], [0.1, 0.3, 9]),
        ("900,610,435,410\n1,5,2,7\n2,1,4,4\n3,3,3,5\n", ["900", "610", "435", "410"], [1, 5, 2, 7]),
        ("1,2,3,4\n1,5,2,7\n2,1,4,4\n3,3,3,5\n", [f"column {n}" for n in (1, 2, 3, 4)], [1, 2, 3, 4]),
        (",0,1\n0,1.5,5\n1,2.5,1\n", ["column 1", "0", "1"], [0, 1.5, 5]),
        ("0,1,2\n1.5,5,1\n2.5,1,1\n3.5,3,2\n", ["0", "1", "2"], [1.5, 5, 1]),
        ('"a" "b"\n"1" 5.5 6\n"2" 7.5 8\n', ["column 1", "a", "b"], [1, 5.5, 6]),
        ("Time (s)   Out (V)\n0.5   1\n1.5   3\n2.5", ["Time (s)", "Out (V)"], [0.5, 1]),
        ("# gain 2\n1.5 2 3\n# bad: 9 9\n4 5 6\n", ["column 1", "column 2", "column 3"], [1.5, 2, 3]),
    ],
)
def test_headers_and_single_columns(tmp_path, text, names, first):
    table = read(tmp_path, text)
    assert (names_of(table), table.arrays["values"][0].tolist()) == (names, first)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b\n1,250;2\n3,375;4\n", "column a: 1,250 could be 1250 or 1.25"),
        ("a;b\n4,870;2\n5,125;4\n6,001;4\n-999.0;1\n", "column a: 4,870 could be"),
        ("a;b\n4.870;2,5\n5.125;4,5\n", "column a: 4.870 could be"),
        ("1,5\n2,7\n3,9\n", "could be one number or two"),
        ("a,b\n1,2\n3,4\n5,6,5\n7,8\n", "row 4 has 3 cells, not 2"),
        ('a,b\n1,2\n3,"4\n5,6\n7,8\n', "row 3: a quotation mark"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n1 1 1\n", "row 3 has 2 cells, not 3"),
        ("a,b\nlow,1\nhigh,2\n", "column a holds no numbers to use: row 2 has low"),
        ("a,b\n1 kg,2\n500 g,3\n", "column a holds no numbers to use: row 2 has 1 kg"),
        ("A,b\n1,2\n3,4\n", "has no column a. Did you mean A?"),
        ("a,b\n1,2\n1,3\n", "column a is constant"),
        ("0,1\n1.5,5\n2.5,1\n", "#row 1 .* if they are names, or #row 0 if they are data"),
        ("k,a\nu,1\nv,2\nw,4\nTotal,9\n", "row 5 is labelled Total.*#rows 2-4 .* or add #rows 2- to keep"),
        ("a,b\n" + "1,2\n" * 5 + "c,d\n" + "3,4\n" * 4, "row 7 could start another table"),
        ("# name: a\n# type: matrix\n1\n2\n\n# name: b\n# type: matrix\n3\n4\n", "Octave's text format"),
        ("a,b\n(1+2j),1\n(3-1j),2\n", "column a is complex. Choose its parts, a real and a imag"),
        ("a,b\n", "no numbers|no rows"),
        ("", "is empty"),
        (b"\x00\x01\x02\x03" * 50, "not a text file|no numbers"),
    ],
)
def test_an_unclear_file_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        numbers(read(tmp_path, text), ["a"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("start", ["", "# ", "° ", "***\n", "\n"])
def test_text_is_decoded_whatever_it_starts_with(tmp_path, encoding, start):
    (tmp_path / "a.txt").write_bytes((start + CLEAN).encode(encoding))
    assert read_text(tmp_path / "a.txt", 1000) == start + CLEAN


def test_one_true_minus_sign_is_not_taken_for_windows_text(tmp_path):
    text = "Sample,Temperature,Load kg,Price\nA,20.5,1234.25,3\nB,21.25,987.5,4\nC,−0.125,15000.75,5\n"
    assert numbers(read(tmp_path, text), ["Temperature"])[2] == -0.125


def test_every_row_that_is_left_out_is_accounted_for(tmp_path):
    table = read(tmp_path, "Title\na,b,c\n1,2,x\n,3,x\n4,<0.5,x\n5,-200,x\n6,NaN,x\n7,inf,x\n8,9,\n")
    assert chosen(table, ["a", "b"], (-200,), "k", 1).account() == (
        "2 of 7 rows are used. Left out: 2 for an empty cell (most in a); 2 for something that is not a "
        "number (in b: row 5 has <0.5); 1 for a missing-value code (in b)."
    )


def test_a_workbook_with_a_cover_sheet_titles_and_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me"
    sheet = book.create_sheet("Data")
    sheet["B2"] = "A title"
    for number, row in enumerate(
        [["When", *NAMES, "z"], *([datetime.datetime(2024, 1, 2), *r, 1.234] for r in VALUES.tolist())], 4
    ):
        for column, value in enumerate(row, 2):
            sheet.cell(number, column, value)
    sheet["C6"] = "21,25"  # typed as text
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert (numbers(table).tolist(), table.arrays["lines"][0], table.arrays["values"][0, -1]) == (
        VALUES.tolist(),
        5,
        1.234,
    )
    assert "sheet Data" in table.about
    sheet["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="more than the limit"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    "save",
    [
        lambda path, v: np.savez(path.with_suffix(".npz"), **v),
        lambda path, v: savemat(path.with_suffix(".mat"), v),
    ],
)
@pytest.mark.parametrize("turned", [False, True])
def test_arrays_stand_side_by_side(tmp_path, save, turned):
    save(
        tmp_path / "a",
        {"X": VALUES[:, :2].T if turned else VALUES[:, :2], "y": VALUES[:, 2], "rate": 50, "note": "a"},
    )
    table = read_table(next(tmp_path.iterdir()))
    assert numbers(table, ["X 1", "X 2", "y"]).tolist() == VALUES.tolist()
    assert "without rate, note" in table.about


def test_the_user_can_name_the_header_and_the_sheet(tmp_path):
    read(tmp_path, "7,8\n1.5,2\n3.5,4\n\na,b\n5,6\n")
    for option, names, count in (
        ("#row 1", ["7", "8"], 2),
        ("#row 5", ["a", "b"], 1),
        ("#row 0", ["column 1", "column 2"], 3),
    ):
        table = read_table(tmp_path / f"a.csv{option}")
        assert (names_of(table), len(table.arrays["lines"])) == (names, count)
    book = openpyxl.Workbook()
    for sheet, length in ((book.active, 3), (book.create_sheet("Run #2"), 9)):
        for row in [["x", "y"], *([n * n, length] for n in range(length))]:
            sheet.append(row)
    sheet["F5"] = "a note"
    book.save(tmp_path / "a.xlsx")
    assert [
        read_table(tmp_path / f"a.xlsx{o}").arrays["values"][0, 1] for o in ("", "#Sheet", "#Run #2#row 1")
    ] == [9, 3, 9]


def test_a_count_of_the_rows_is_no_default_and_a_sparse_column_can_be_chosen(tmp_path):
    table = read(
        tmp_path, ",a,ref\n" + "".join(f"{n},{n * n % 7},{'<LOD' if n % 3 else n}\n" for n in range(9))
    )
    assert (likely_names(table), numeric_names(table)) == (["a"], ["column 1", "a", "ref"])


def test_a_bare_row_of_sums_goes_and_a_likely_code_is_pointed_out(tmp_path):
    table = read(tmp_path, "a,b\n1,2\n2,-999\n3,1\n4,-999\n2,2\n1,1\n\n13,-1992\n")
    assert (
        chosen(table, ["a", "b"], (), "k", 1).account()
        == "All 6 rows are used. Is -999 a missing-value code?"
    )


def test_samples_run_down_the_rows_of_a_wide_matrix(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.ones((3, 10)), y=np.ones(3), wavelength=np.ones(10))
    assert read_table(tmp_path / "a.npz").arrays["values"].shape == (3, 11)


def test_other_formats_are_refused_with_advice(tmp_path):
    pickled = io.BytesIO()
    np.savez(pickled, a=np.array([{}, {}]))
    for name, content, cause in (
        ("a.mat", b"MATLAB 7.3 MAT-file" + bytes(600), "-v7"),
        ("a.mat", b"MATLAB 5.0" + bytes(600), "damaged"),
        ("a.xlsx", b"a,b\n1,2\n", "not a workbook"),
        ("a.xlsx", b"", "is empty"),
        ("a.numbers", b"", "Save it as"),
        ("a.xls", b"\xd0\xcf" + bytes(600), "not a workbook"),
        ("a.wav", b"RIFF", "damaged"),
        ("a.npy", b"1,2", "damaged"),
        ("a.npz", pickled.getvalue(), "Python objects"),
    ):
        with pytest.raises(InputError, match=cause):
            read(tmp_path, content, name)


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="limit of 2,000 columns"):
        read(tmp_path, ("1.5," * 2001 + "\n") * 3)
    monkeypatch.setattr("estlab.engine.files.tables.table.MAX_ROWS", 4)
    with pytest.raises(InputError, match="limit of 4 rows"):
        read(tmp_path, CLEAN)


def test_any_text_is_read_or_refused(tmp_path):
    @given(st.text('0123456789,;.\t\n\r "-ae#%', max_size=60), st.sampled_from(["", CLEAN, EUROPEAN]))
    def check(noise, start):
        try:
            arrays = read(tmp_path, start + noise).arrays
        except InputError:
            return
        assert (np.isnan(arrays["values"]) == (arrays["why"] > 0)).all()

    check()


@pytest.mark.parametrize("name", ["a.npz", "a.xlsx"])
def test_any_changed_byte_inside_an_archive_is_read_or_refused(tmp_path, name):
    book = openpyxl.Workbook()
    for row in [NAMES, *VALUES.tolist()]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx"), np.savez(tmp_path / "a.npz", x=VALUES)
    with zipfile.ZipFile(tmp_path / name) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    target = next(member for member in members if member.endswith(("x.npy", "sheet1.xml")))

    @given(st.integers(0, len(members[target]) - 1), st.integers(0, 255))
    @example(8, 1)  # a header that ends too soon
    def check(place, value):
        changed = bytearray(members[target])
        changed[place] = value
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, data in (members | {target: bytes(changed)}).items():
                archive.writestr(member, data)
        try:
            arrays = read_table(tmp_path / name).arrays
        except InputError as error:
            arrays, message = None, str(error)
        assert (np.isnan(arrays["values"]) == (arrays["why"] > 0)).all() if arrays else name in message

    check()


def test_a_mat_file_that_crashes_its_reader_is_refused(tmp_path):
    savemat(buffer := io.BytesIO(), {"X": VALUES})
    data = bytearray(buffer.getvalue())
    assert data[176] == 9  # the type of the numbers, which the library looks up unchecked
    data[176] = 8
    (tmp_path / "a.mat").write_bytes(data)
    with pytest.raises(InputError, match=r"a\.mat is damaged"):
        read_table(tmp_path / "a.mat")


def test_any_numbers_survive_any_dialect(tmp_path):
    rows = st.lists(st.tuples(*[st.floats(-1e12, 1e12)] * 3), min_size=2, max_size=8)

    @given(rows, st.sampled_from([",", ";", "\t", " "]), st.booleans())
    def check(values, separator, commas):
        text = joined([["a", "b", "c"], ["0.5"] * 3, *(map(repr, row) for row in values)], separator)
        table = read(tmp_path, text.replace(".", ",") if commas and separator != "," else text)
        assert table.arrays["values"][1:].tolist() == list(map(list, values))

    check()


def test_labels_and_dates_are_kept_as_text(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "id,day,x\nSüd,2026-01-02,1.5\n7,2026-01-03,2.5\n,2026-01-04,4\n7b ,2026-01-05,3\n", "utf-8"
    )
    labels, days, numbers = (texts_of(read_table(path), place).tolist() for place in range(3))
    assert (labels, days[-1], numbers) == (["Süd", "", "", "7b"], "2026-01-05", [""] * 4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row", [0, 3, 6])
def test_the_largest_numbers_in_a_table_with_no_names_count_as_no_value(tmp_path, row):
    rows = [f"{n % 3}.5,{n % 2}.25,0.{n}" for n in range(8)]
    rows[row] = rows[row + 1] = "1e308,-1e308,0.5"
    (tmp_path / "a.csv").write_text("\n".join(rows))
    values = read_table(tmp_path / "a.csv").arrays["values"]
    assert values.shape == (8, 3)
    assert np.argwhere(np.isnan(values)).tolist() == [[row, 0], [row, 1], [row + 1, 0], [row + 1, 1]]
