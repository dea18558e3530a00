import csv
import datetime
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxgreedy as jg
from jaxgreedy.io.source import ReadOptions
from jaxgreedy.io.tables.cells import parse_angle
from jaxgreedy.io.tables.sheet import read_sheet

SITES = "station,lon,lat\n007,-10.25,51.5\nB,8.5,53.75\nC,9,54\n"
WIDE = "date,C,007,B\n2020-01-02,3.5,1.5,\n2020-01-13,6,4,5.25\n2020-02-01,9,7,8\n"
VALUES = [[1.5, np.nan, 3.5], [4, 5.25, 6], [7, 8, 9]]


def check(stations):
    assert stations.sites.ids == ["007", "B", "C"] and stations.sites.axis_names == ("lon", "lat")
    np.testing.assert_array_equal(stations.sites.axes.T, [[-10.25, 51.5], [8.5, 53.75], [9, 54]])
    np.testing.assert_array_equal(stations.readings, VALUES)


def european(text):
    return text.replace(",", ";").replace(".", ",")


FORMS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": european,
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "a title": lambda text: "Network, as of 2020\n\n" + text,
    "a padded title": lambda text: "My data,,\n,,\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "a separator at each end": lambda text: "," + text.replace("\n", ",\n,"),
    "spaces": lambda text: text.replace(",", " , "),
    "comments": lambda text: "# exported\n" + text + "# end\n",
    "capitals": str.upper,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it(file, form):
    check(jg.io.read_stations(file(FORMS[form](SITES), "s.csv"), file(FORMS[form](WIDE), "r.csv")))


@pytest.mark.parametrize(
    "readings",
    [
        *(
            WIDE.replace("1.5,\n", f"1.5,{gap}\n")
            for gap in ("NA", "n/a", "NaN", "-", "#N/A", "null")
        ),
        "when,c,7,b\n01/02/2020,9,7,8\n02/01/2020,3.5,1.5,\n13/01/2020,6,4,5.25\n",
        "date,C,007,B\n1/2/20,3.5,1.5,\n1/13/20,6,4,5.25\n2/1/20,9,7,8\n",
        "date,C,007,B\n1.1.70,6,4,5.25\n31.12.61,3.5,1.5,\n1.1.05,9,7,8\n",
        'date,C,007,B\n"Feb 1, 2020",9,7,8\n2 January 2020,3.5,1.5,\n13 Jan 2020,6,4,5.25\n',
        "year,month,C,007,B\n2020,2,9,7,8\n2019,12,3.5,1.5,\n2020,1,6,4,5.25\n",
        ",C,007,B\n0,3.5,1.5,\n1,6,4,5.25\n2,9,7,8\n",
        "C,007,B\n3.5,1.5,\n6,4,5.25\n9,7,8\n",
        "where,pm10,day\nB,8,10\nB,5.25,2\nC,9,10\nC,6,2\nC,3.5,1\n007,1.5,1\n007,4,2\n007,7,10\n",
    ],
)
def test_readings_in_other_spellings(file, readings):
    check(jg.io.read_stations(file(SITES, "s.csv"), file(readings, "r.csv")))


def test_a_numeric_gap_mark_is_announced(file):
    with pytest.warns(UserWarning, match="1 reading.* of -9999"):
        check(
            jg.io.read_stations(file(SITES, "s.csv"), file(WIDE.replace("1.5,\n", "1.5,-9999\n")))
        )


def test_ids_join_in_any_unicode_form_and_notes_are_announced(file):
    sites = file("id,x,y\nDu\u0308n,0,0\nLow Ash,1,1\n", "s.csv")
    with pytest.warns(UserWarning, match="left out 'remark'"):
        stations = jg.io.read_stations(
            sites, file("t,Low\u00a0Ash,D\u00fcn,remark\n1,2,3,checked\n")
        )
    assert stations.readings.tolist() == [[3, 2]]


def test_the_id_column_is_the_one_that_joins(file):
    sites = "Station,Code,Latitude (deg),LONG\nx,007,51d30'N,10°15\u2032W\n"
    sites += "y,B,53 45 N,E 8.5\nz,C,54,9:00:00\n"
    check(jg.io.read_stations(file(sites, "s.csv"), file(WIDE)))


def test_named_columns_and_marks(file):
    sites = file('key,e,n,Price,Existing,ok\na,1,2,"$1,200.50",yes,\nb,3,4,30,0,X\n')
    stations = jg.io.read_stations(
        sites, columns=jg.io.Columns(id="KEY", x="e", y="n", candidate="ok")
    )
    assert stations.sites.ids == ["a", "b"] and stations.costs.tolist() == [1200.5, 30]
    assert (stations.existing.tolist(), stations.candidates.tolist()) == (
        [True, False],
        [False, True],
    )


def test_excel(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    pytest.importorskip("python_calamine")
    for name, text in (("s", SITES), ("r", WIDE)):
        book = openpyxl.Workbook()
        book.active.append(["A title"])
        header, *rows = csv.reader(io.StringIO(text))
        book.active.append([None, *header])
        for first, *rest in rows:
            first = datetime.date.fromisoformat(first) if name == "r" else first
            book.active.append([None, first, *(float(cell) if cell else None for cell in rest)])
        book.save(tmp_path / f"{name}.xlsx")
    check(jg.io.read_stations(tmp_path / "s.xlsx", tmp_path / "r.xlsx"))


@pytest.mark.parametrize(
    ("sites", "readings", "cause"),
    [
        (SITES, WIDE[:-5], "r.csv, line 4: 2 values where 4 belong"),
        (SITES, WIDE.replace("5.25", "5,25"), "line 3: 5 values"),
        (SITES, WIDE.replace("5.25", "five"), "line 3: 'five' is not a number"),
        (SITES, WIDE.replace("5.25", "inf"), "line 3"),
        (SITES, WIDE.replace("5.25", '"5.25'), "line 3: a quote"),
        (SITES, WIDE.replace(",B", ",D"), "line 1: the station 'D' is not in"),
        (SITES, WIDE.replace(",B", ",C"), "two columns are named 'C'"),
        (SITES, WIDE.replace("01-13", "01-02"), "line 3: this time already came on line 2"),
        (SITES, WIDE + "Total,1,2,3\n", "line 5: 'Total' is not a time"),
        (SITES, "date\tB\tC\n1\t1,234\t2\n2\t3\t4\n", "'1,234' could be 1.234 or 1234"),
        (SITES, "date,B,C\n01/02/2020,1,2\n03/01/2020,1,2\n02/03/2020,1,2\n", "day or month first"),
        (SITES, "date,station,a,b\n1,B,1,2\n1,C,3,4\n", "`Columns.value`: one of 'a', 'b'"),
        (SITES, b"date,B,C\n1,2,3\n\xe9,1,2\n", "line 3: this is not UTF-8"),
        (SITES, "", "empty"),
        (SITES.replace("53.75", "93"), WIDE, "s.csv, line 3: '93' is not a latitude"),
        (SITES + "B,1,1\n", WIDE, "line 5: 'B' already came on line 3"),
        (SITES.replace("lon,lat", "a,b"), WIDE, "found no coordinates among 'station', 'a', 'b'"),
    ],
)
def test_a_bad_table_names_its_line_and_cause(file, sites, readings, cause):
    with pytest.raises(jg.InputError, match=cause):
        jg.io.read_stations(file(sites, "s.csv"), file(readings, "r.csv"))


@given(
    st.integers(0, 89),
    st.integers(0, 59),
    st.integers(0, 5999),
    st.sampled_from("NS"),
    st.sampled_from(
        ["{d}d{m}'{s}\"{h}", "{d}° {m}\u2032 {s}\u2033 {h}", "{h}{d} {m} {s}", "{d}:{m:02}:{s}{h}"]
    ),
)
def test_any_angle_reads_back(d, m, hundredths, h, form):
    text, size = form.format(d=d, m=m, s=hundredths / 100, h=h), d + m / 60 + hundredths / 360_000
    assert parse_angle(text, "NS") == pytest.approx(size if h == "N" else -size)
    assert np.isnan(parse_angle(text, "EW"))


@given(
    st.lists(
        st.lists(st.floats(-90, 1e9) | st.none(), min_size=2, max_size=2), min_size=1, max_size=6
    ),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("|", ".")]),
)
def test_any_numbers_read_back(tmp_path_factory, rows, marks):
    separator, decimal = marks
    lines = [["time", "a", "b"]] + [
        [str(t), *("" if x is None else repr(x).replace(".", decimal) for x in row)]
        for t, row in enumerate(rows)
    ]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("\n".join(map(separator.join, lines)))
    found = jg.io.read_stations(None, path, jg.io.Columns(gap="none"))
    np.testing.assert_array_equal(found.readings, np.array(rows, float))


@given(
    st.lists(st.text("ab ,;\"'é\n", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5)
)
def test_any_quoted_names_read_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    rows = [["id", "x", "y"], *([name, "1", "2"] for name in names)]
    with path.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, quoting=csv.QUOTE_ALL).writerows(rows)
    assert list(map(list, read_sheet(path, ReadOptions()).rows)) == rows


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, len(WIDE)), st.text(',;"\n\t x1.-', max_size=3), st.integers(0, 9))
def test_a_damaged_table_is_read_or_refused_cleanly(tmp_path_factory, at, junk, lost):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(WIDE[:at] + junk + WIDE[at + lost :])
    try:
        assert jg.io.read_stations(None, path).readings.ndim == 2
    except jg.InputError as error:
        assert "damaged.csv" in str(error)
