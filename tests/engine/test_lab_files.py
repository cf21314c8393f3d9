"""Files in the forms that instruments and other programs save. Each holds the same numbers."""

import io
import struct
import wave
import zipfile

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat, wavfile
from scipy.sparse import csc_array

from estlab.engine.core.errors import InputError
from estlab.engine.files.experiments import experiment_text, parse_experiment
from estlab.engine.files.tables import read_table
from estlab.engine.lab_common.columns import chosen, likely_names, names_of
from estlab.engine.labs.linear.given_matrix import matrix_of

DATA = np.random.default_rng(5).normal(size=(24, 3)).round(4)
ABC, UNNAMED = ["a", "b", "c"], ["column 1", "column 2", "column 3"]


def lines(form, rows=DATA):
    """{0}, {1} and {2} are a row's numbers, {n} is an index with gaps, and {t} a time."""
    times = (f"09:15:{n:02}.{n * 37 % 1000:03}" for n in range(len(rows)))
    return "".join(
        form.format(*row, n=n * n + 2, t=next(times)) + "\n" for n, row in enumerate(rows.tolist())
    )


def labview(form, *parts):
    top = (
        "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nTime\t09:15:00.5\n***End_of_Header***\t\n"
    )
    segment = (
        "\t\nChannels\t3\t\t\t\nSamples\t8\t8\t8\t\nDate\t2025/01/09\t2025/01/09\t2025/01/09\t\n"
        "Y_Unit_Label\tVolts\tg\tN\t\nX0\t0.0E+0\t0.0E+0\t0.0E+0\t\nDelta_X\t0.01\t0.01\t0.01\t\n"
        "***End_of_Header***\t\t\t\t\nX_Value\ta\tb\tc\tComment\n"
    )
    return top + "".join(segment + lines(form, part) for part in parts)


CSV, TABS, SPACES = (lines(gap.join(["{0}", "{1}", "{2}"])) for gap in (",", "\t", "  "))
BESIDE = ['"Record Length",24,"Points"', '"Sample Interval",4e-6,s', ",,", "Source,CH1,", "Probe,10,"]
FILES = {
    "LabVIEW": (labview("\t{0}\t{1}\t{2}", DATA), ABC),
    "LabVIEW with commas": (labview("\t{0}\t{1}\t{2}", DATA).replace("\t", ","), ABC),
    "LabVIEW with decimal commas": (labview("\t{0}\t{1}\t{2}", DATA).replace(".", ","), ABC),
    "LabVIEW segments": (labview("\t{0}\t{1}\t{2}", *np.split(DATA, 3)), ABC),
    "LabVIEW segments of two rows": (labview("\t{0}\t{1}\t{2}", *np.split(DATA, 12)), ABC),
    "LabVIEW with a comment": (
        labview("\t{0}\t{1}\t{2}", DATA).replace(f"{DATA[0, 2]}", f"{DATA[0, 2]}\tgo"),
        ABC,
    ),
    "settings between names and units": (
        'Points =,24,\na,b,c\n"Gain = ",10,1\n"Invert = ",NO,NO\nTime (s),Level (V),Level (V)\n' + CSV,
        ABC,
    ),
    "numbers above the names": ("0,2,0.1\na,b,c\n" + CSV, ABC),
    "numbers above aligned names": ('"Sweep 1"\n0,2,0.1\n24\n"  a   b   c"\n' + CSV, ABC),
    "more numbers above a title": ("0,2,0.1,7,9\nSweep 1\n" + CSV, UNNAMED),
    "more numbers above a blank row": ("0,2,0.1,7,9\n\n" + CSV, UNNAMED),
    "a column that is called Error": ("0,2,0.1\na,b,Error\n" + CSV, ["a", "b", "Error"]),
    "a wider table under the data": ("a,b,c\n" + CSV + "CURVE 2\nu,v,w,Over\n" + "1,2,3,4\n" * 5, ABC),
    "settings under the names": ("a,b,c\nScale,0.5,2\nOffset,0,1\n" + CSV, ABC),
    "settings above": (
        "Model,S100\nRecord Length,24\nUnits,V,V\nScale,0.5,2\nLabel,,\na,b,c\n" + CSV,
        ABC,
    ),
    "settings for each channel": ("Scale,CH1:2.0,CH2:1.0\na,b,c\nSecond,Volt,Volt\n" + CSV, ABC),
    "more settings than data": ("".join(f"Setting {n}: {n}\n" for n in range(60)) + "a\tb\tc\n" + TABS, ABC),
    "settings beside the names": ("a,b,c,Start,Increment,\nSequence,Volt,Volt,-3e-3,5e-6\n" + CSV, ABC),
    "settings beside the data": (
        "".join(f"{left},{row},\n" for left, row in zip(BESIDE + [",,"] * 19, CSV.split(), strict=True)),
        ["column 4", "column 5", "column 6"],
    ),
    "settings under the data": ("a,b,c\n" + CSV + "\nGain,2,2\nRate,100,100\n", ABC),
    "units, then a blank row": ("a;b;c\n(ms);(V);(mV)\n\n" + TABS.replace("\t", ";").replace(".", ","), ABC),
    "a logger's four rows": (
        '"TOA5","roof","X1","5"\n"a","b","c"\n"TS","RN","Deg C"\n"","Avg","Avg"\n' + CSV,
        ABC,
    ),
    "begin and end": ("!Analyser 2\nBEGIN CH1_DATA\na,b,c\n" + CSV + "END\n", ABC),
    "reference data": (
        "Data:   1 Response (a)\n   2 Predictors\n   24 Observations\n\n  b1 =  500  250  2.3E+02  2.7E+00\n"
        "  b2 =  0.1  0.5  5.5E-04  7.2E-06\n\nResidual  21  26.6  0.78\n\nData:  a   b   c\n" + SPACES,
        ABC,
    ),
    "a ruled header": ("a    b    c\n---- ---- ----\n" + SPACES, ABC),
    "Fortran": ("a b c\n" + lines(" {0:.5E} {1:.5E} {2:.5E}").replace("E", "D"), ABC),
    "R": ('"a" "b" "c"\n' + lines('"{n}" {0} {1} {2}'), ABC),
    "R with tabs": ("a\tb\tc\n" + lines("{n}\t{0}\t{1}\t{2}"), ABC),
    "R with named rows": ('"a" "b" "c"\n' + lines('"car {n}" {0} {1} {2}'), ABC),
    "R's write.csv2": ('"";"a";"b";"c"\n' + lines('"{n}";{0};{1};{2}').replace(".", ","), ABC),
    "pandas": (",a,b,c\n" + lines("{n},{0},{1},{2}"), ABC),
    "pandas, saved twice": (",Unnamed: 0,a,b,c\n" + lines("{n},{n},{0},{1},{2}"), ABC),
    "pandas without names": (",0,1,2\n" + lines("{n},{0},{1},{2}"), ["0", "1", "2"]),
    "numpy": ("# a,b,c\n" + CSV, ABC),
    "numpy without a space": ("#a b c\n" + SPACES, ABC),
    "a serial monitor": (lines("{t} -> {0},{1},{2}"), ["column 2", "column 3", "column 4"]),
    "a serial monitor with names": ("09:14:59.000 -> a b c\n" + lines("{t} -> {0} {1} {2}"), ABC),
    "a serial monitor that starts up": (
        "09:14:59.000 -> Ready\n09:14:59.100 -> a,b,c\n" + lines("{t} -> {0},{1},{2}"),
        ABC,
    ),
    "a terminal's log": ("a,b,c\n" + lines("[2025-01-09 {t}] {0},{1},{2}"), ABC),
    "a bare time stamp": (lines("{t} {0},{1},{2}"), ["column 2", "column 3", "column 4"]),
    "a time stamp and a tab": (lines("{t}\t{0};{1};{2}"), ["column 2", "column 3", "column 4"]),
    "a time stamp in seconds": (lines("[ {n}.250] {0},{1},{2}"), ["column 2", "column 3", "column 4"]),
    "numbered channels": ("x-axis,1,2\nsecond,Volt,Volt\n" + CSV, ["x-axis", "1", "2"]),
    "LabVIEW with a name twice": (
        labview("\t{0}\t{1}\t{2}", DATA).replace("\tb\t", "\ta\t"),
        ["a", "a (3)", "c"],
    ),
    "labels after a time": (lines("{t} a: {0} *C, b: {1} m/s^2, c: {2}"), ABC),
    "labels": ("Starting\n" + lines("a:{0},b:{1},c:{2}"), ABC),
    "labels with units": (lines("{t} -> a = {0} V  b = {1} mA  c = {2}%"), ABC),
    "a log that starts again": (
        "a,b,c\n" + lines("{0},{1},{2}", DATA[:9]) + "a,b,c\n" + lines("{0},{1},{2}", DATA[9:]),
        ABC,
    ),
    "a sound editor": (
        "take.txt   3 channels\nSample Rate: 8000 Hz.\nLength: 24 samples 0.003 seconds.\n\n\n" + TABS,
        UNNAMED,
    ),
    "one variable of Octave": (
        "# name: D\n# type: matrix\n# rows: 24\n# columns: 3\n" + SPACES + "\n\n",
        UNNAMED,
    ),
    "dates with spaces": ("day,a,b,c\n" + lines("9 Jan 2025 {t},{0},{1},{2}"), ABC),
    "decimal commas between spaces": (SPACES.replace(".", ","), UNNAMED),
    "twice the line ends": (("a,b,c\n" + CSV).replace("\n", "\r\r\n"), ABC),
}


def read(tmp_path, text, options="", name="a.txt"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / (name + options))


def by_default(table):
    return chosen(table, likely_names(table), (), "columns", 1).values().tolist()


@pytest.mark.parametrize("kind", FILES)
def test_the_data_are_found_and_nothing_else(tmp_path, kind):
    text, names = FILES[kind]
    table = read(tmp_path, text)
    assert (likely_names(table), len(table.arrays["lines"])) == (names, len(DATA))
    assert by_default(table) == DATA.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "dose,hit\n0,0\n1,0\n1,0\n2,0\n4,0\n8,1\n16,1\n",
        "who,x,y\nAda,1.5,2\nBo,2.5,7\nCy,4,1\nDi,3,3\nEd,9,4\nMax,2,5\nMin,6,6\n",
        "who,mark\nAda,1\nBo,2\nCy,4\nDi,3\nEd,5\nMin,3\nMax,1\n",
        "id,x,y\nblank,1.5,2\n1,2.5,7\n2,4,1\n3,3,3\n4,9,4\n5,2,5\nspike,6,6\n",
        "x,y\n1.5,ERR\n2.5,7\n4,\nERR,ERR\n9,4\n2,5\n,6\n",
        "day,y\nMon,1\nTue,2\nWed,closed\nThu,3\nFri,4\nSat,9\nSun,2\n",
    ],
)
def test_no_row_is_dropped_on_a_guess(tmp_path, text):
    assert read(tmp_path, text).arrays["lines"].tolist() == list(range(2, 9))


@pytest.mark.parametrize("gap", ["", "Second sweep"])
@pytest.mark.parametrize("separator", [",", " "])
def test_the_remark_on_a_second_table_says_how_to_read_it(tmp_path, gap, separator):
    text = f"a,b,c\n{CSV}{gap}\n" + "1,2,3,4\n" * 5
    table = read(tmp_path, text.replace(",", separator))
    assert by_default(table) == DATA.tolist()
    assert "the longest of several tables (add #rows 27-31 " in table.about
    assert read_table(tmp_path / "a.txt#rows 27-31").arrays["values"].tolist() == [[1, 2, 3, 4]] * 5


def test_a_line_that_is_cut_short_between_notes_does_not_split_the_table(tmp_path):
    table = read(tmp_path, f"a,b,c\n{CSV}power lost\n1.5,2\nrestarted\n{CSV}")
    assert by_default(table) == 2 * DATA.tolist()


def test_serial_logs_of_whole_numbers_and_of_one_value_to_a_line(tmp_path):
    assert by_default(read(tmp_path, "09:15:00.100 -> 512,300\n09:15:00.200 -> 9,41\n")) == [
        [512, 300],
        [9, 41],
    ]
    with pytest.raises(InputError, match="each name:value on its own line"):
        read(tmp_path, lines("a:{0}\nb:{1}"))


def test_an_overload_is_left_out_and_named(tmp_path):
    table = read(tmp_path, "a,b\n1,2\n+9.90000000E+37,3\n4,-9.9E+37\n5,9.91E37\n6,8\n")
    selection = chosen(table, ["a", "b"], (), "columns", 1)
    assert (selection.values().tolist(), "row 4 has -9.9E+37" in selection.account()) == (
        [[1, 2], [6, 8]],
        True,
    )


@pytest.mark.parametrize("cell", ["(3-4j)", "3-4i", "3 - 4i", "3.0e+00,-4.0e+00", "(13.9794dB,-53.1301°)"])
def test_a_complex_column_is_two_columns(tmp_path, cell):
    table = read(tmp_path, f"f\tz\n1.5\t{cell}\n2.5\t{cell}\n")
    assert (names_of(table), "complex" in table.about) == (["f", "z real", "z imag"], True)
    assert table.arrays["values"][0] == pytest.approx([1.5, 3, -4], abs=1e-4)


def test_the_idle_part_of_a_complex_column_is_no_default(tmp_path):
    assert likely_names(read(tmp_path, "u,z\n" + lines("{0},({1}+0j)"))) == ["u", "z real"]


@pytest.mark.parametrize(
    ("text", "options", "names", "values"),
    [
        ("a,b\n1,2\n3,4\n5,6\n7,8\n", "#rows 3-4", ["a", "b"], [[3, 4], [5, 6]]),
        ("a,b\nu,v\n1,2\n3,4\n", "#row 2#rows 4-", ["u", "v"], [[3, 4]]),
        ("a,b,c\n1,2,3\n4,5,6\n", "#columns 2-3", ["b", "c"], [[2, 3], [5, 6]]),
        ("1,5\n2,7\n", "#separator none", ["column 1"], [[1.5], [2.7]]),
        ("1,5\n2,7\n", "#separator comma", ["column 1", "column 2"], [[1, 5], [2, 7]]),
        ("a;b\n1,250;2\n3,375;4\n", "#decimal comma", ["a", "b"], [[1.25, 2], [3.375, 4]]),
        ("a;b\n1,250;2\n3,375;4\n", "#decimal point", ["a", "b"], [[1250, 2], [3375, 4]]),
        ("Run 7\nx,1.5,2,3\ny,4,5,6\n", "#samples across", ["x", "y"], [[1.5, 4], [2, 5], [3, 6]]),
        ("0,1\n1.5,5\n", "#row 0", ["column 1", "column 2"], [[0, 1], [1.5, 5]]),
    ],
)
def test_every_choice_can_be_overruled(tmp_path, text, options, names, values):
    table = read(tmp_path, text, options)
    assert (names_of(table), table.arrays["values"].tolist()) == (names, values)


def test_samples_along_rows_are_named_as_a_cause(tmp_path):
    table = read(tmp_path, "".join(",".join(map(str, signal)) + "\n" for signal in DATA.T))
    with pytest.raises(InputError, match="along the rows, add #samples across"):
        chosen(table, names_of(table), (), "columns", 6)
    with pytest.raises(InputError, match="samples takes down or across, not up"):
        read_table(tmp_path / "a.txt#samples up")


@pytest.mark.parametrize(
    ("start", "key"),
    [
        ('lab = "measured"', "file"),
        ('lab = "linear"\nmatrix = "file"', "matrix_file"),
        ('lab = "gan"\ndata = "file"', "points_file"),
    ],
)
def test_an_experiment_keeps_the_choices(tmp_path, start, key):
    (tmp_path / "a.csv").write_text(CSV)
    experiment = parse_experiment(f'{start}\n{key} = "a.csv#rows 3-20#columns 2-"', "test", (), tmp_path)
    again = parse_experiment(experiment_text(experiment, tmp_path), "test", (), tmp_path)
    assert getattr(again.settings, key).arrays["values"].tolist() == DATA[2:20, 1:].tolist()


def test_any_choices_on_any_text_are_read_or_refused(tmp_path):
    choices = [
        "#row 0",
        "#row 2",
        "#row 99",
        "#rows 2-3",
        "#rows 9-",
        "#rows 3-1",
        "#columns 2-",
        "#columns 7-",
    ]
    choices += ["#separator space", "#separator none", "#decimal comma", "#samples across"]
    pieces = [
        *'\n\n\n,,; \t"#:',
        "1",
        "2.5",
        "1,250",
        "a",
        "b",
        "Total",
        "V",
        "2j",
        "NaN",
        "1e999",
        "09:15:00 -> ",
    ]

    @given(st.lists(st.sampled_from(pieces), max_size=40), st.lists(st.sampled_from(choices), max_size=3))
    def check(text, options):
        try:
            arrays = read(tmp_path, "".join(text), "".join(options)).arrays
        except InputError:
            return
        assert (np.isnan(arrays["values"]) == (arrays["why"] > 0)).all()

    check()


def matlab_string():
    """A variable of the opaque class 17, in which MATLAB keeps a string or a table."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def flags(number):
        return element(6, struct.pack("<II", number, 0))

    ids = flags(13) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"") + element(6, bytes(4))
    names = b"".join(element(1, name) for name in (b"note", b"MCOS", b"string"))
    return element(14, flags(17) + names + element(14, ids))


def test_matlab_structs_beside_other_things(tmp_path):
    savemat(file := io.BytesIO(), {"run": {"by": "me", "data": {"X": DATA[:, :2], "y": DATA[:, 2]}}})
    table = read(tmp_path, file.getvalue() + matlab_string(), name="a.mat")
    assert (names_of(table), by_default(table)) == (
        ["run.data.X 1", "run.data.X 2", "run.data.y"],
        DATA.tolist(),
    )
    with pytest.raises(InputError, match="table2array"):
        read(tmp_path, file.getvalue()[:128] + matlab_string(), name="a.mat")


def test_an_array_of_structs_and_a_sparse_matrix(tmp_path):
    records = np.array([tuple(row) for row in DATA[:, :2]], [("u", object), ("v", object)])
    savemat(tmp_path / "a.mat", {"s": records, "w": csc_array(DATA[:, 2:])})
    table = read_table(tmp_path / "a.mat")
    assert (names_of(table), by_default(table)) == (["s.u", "s.v", "w"], DATA.tolist())


@pytest.mark.parametrize(
    ("h", "cause"), [(DATA * 1j, "H is complex"), (np.ones((2, 2, 2)), "H is not a matrix")]
)
def test_h_is_never_replaced_by_another_variable(tmp_path, h, cause):
    np.savez(tmp_path / "a.npz", C=DATA, H=h)
    with pytest.raises(InputError, match=cause):
        matrix_of(read_table(tmp_path / "a.npz"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,2.5\n3,4.5\n5.5,1\n", "row 1 starts with a word"),
        ("1.5,2\n3,4.5\nx,6\n", "row 3 starts with a word"),
        ("1,2\n3,x\n5,6\n", "row 2, column column 2 is something that is not a number"),
        ("[1 2;\n3 4]\n", "no brackets"),
        ("1+2i 3\n4 5\n", "H is complex"),
    ],
)
def test_h_loses_no_entry_in_silence(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        matrix_of(read(tmp_path, text))


def test_npy_and_the_choice_of_a_variable(tmp_path):
    np.save(tmp_path / "a.npy", DATA.T)
    assert by_default(read_table(tmp_path / "a.npy#samples across")) == DATA.tolist()
    np.savez(tmp_path / "a.npz", long=np.arange(99.0), X=DATA)
    assert by_default(read_table(tmp_path / "a.npz#X#rows 2-")) == DATA[1:].tolist()


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_sound_has_one_scale_at_any_depth(tmp_path, size):
    levels = np.array([[-1, 0.5], [0.25, 0]])
    whole = (levels * 2 ** (8 * size - 1)).astype(int).ravel().tolist()
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((2, size, 8000, 0, "NONE", ""))
        sound.writeframes(
            b"".join((n + 128 * (size == 1)).to_bytes(size, "little", signed=size > 1) for n in whole)
        )
    wavfile.write(tmp_path / "b.wav", 8000, levels.astype(np.float32))
    assert (
        by_default(read_table(tmp_path / "a.wav"))
        == by_default(read_table(tmp_path / "b.wav"))
        == levels.tolist()
    )


def test_a_telephone_recording_is_a_table(tmp_path):
    soundfile.write(tmp_path / "a.wav", DATA / 4, 8000, "ULAW")
    assert read_table(tmp_path / "a.wav#rows 3-9").arrays["values"] == pytest.approx(DATA[2:9] / 4, abs=0.02)


def test_libreoffice_and_text_under_another_name(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in DATA)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml", f'<document><table:table table:name="One">{rows}</table:table></document>'
        )
    assert by_default(read_table(tmp_path / "a.ods")) == DATA.tolist()
    for name in ("a.xls", "a.mat"):
        assert by_default(read(tmp_path, TABS, name=name)) == DATA.tolist()
