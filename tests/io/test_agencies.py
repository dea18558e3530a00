"""Small files in the forms that agencies publish. Every name and value is invented."""

import gzip
import zipfile

import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy.io import Columns, read_stations
from jaxgreedy.io.tables import table
from jaxgreedy.runtime import memory

pytestmark = pytest.mark.filterwarnings("ignore:.*(units|commented|without a position|as gaps)")
WHERE = [[-71.2, 44.1], [-71.9, 44.6], [-72.4, 43.8]]
VALUES = np.random.default_rng(0).normal(12, 3, (14, 3)).round(1)
DAYS = [f"2020-{1 + t // 7:02}-{1 + 4 * (t % 7):02}" for t in range(14)]
IDS = ["AX", "BY", "CZ"]


def sites(header, row, ids=IDS):
    lines = [
        row.format(id=name, lon=x, lat=y, west=-x) for name, (x, y) in zip(ids, WHERE, strict=True)
    ]
    return "\n".join([header, *lines, ""]).lstrip("\n")


def long(header, row, ids=IDS, stations=range(3)):
    lines = [
        row.format(id=ids[s], lon=WHERE[s][0], lat=WHERE[s][1], v=VALUES[t, s], t=t, **parts(day))
        for s in stations
        for t, day in enumerate(DAYS)
    ]
    return "\n".join([header, *lines, ""]).lstrip("\n")


def parts(day):
    return dict(zip("ymd", day.split("-"), strict=True), day=day)


def wide(header, stamp, values=VALUES):
    lines = [",".join([stamp(t), *map(str, values[t])]) for t in reversed(range(14))]
    return "\n".join([f"{header},AX,BY,CZ", *lines, ""])


def check(found, ids=IDS, values=VALUES):
    assert found.sites.ids == ids
    if found.sites.axis_names:
        np.testing.assert_allclose(found.sites.axes.T, WHERE)
    if values is not None:
        np.testing.assert_allclose(found.readings, values)


SITES = sites("station,lon,lat", "{id},{lon},{lat}")


@pytest.mark.parametrize(
    "text",
    [
        sites("#STN LAT LON\n#text deg deg", "{id} {lat} {lon}"),
        sites("station,longitude,latitude\n,degrees_east,degrees_north", "{id},{lon},{lat}"),
        sites("station,longitude,latitude\n,degrees_west,degrees_north", "{id},{west},{lat}"),
        sites("station,Longitude (°W),Latitude (°N)", "{id},{west},{lat}"),
        sites("station,lon_W,lat_N", "{id},{west},{lat}"),
        sites("station,Longitude (°W),Latitude", "{id},{lon},{lat}"),
        sites("station,lon (E/W),lat", "{id},{lon},{lat}"),
        sites("station,lat,NS,lon,EW", "{id},{lat},N,{west},W"),
        sites("place,lon,lat", "{id},{lon},{lat}"),
        sites(
            "id  name       lon   lat\n--- ---------- ----- ----", "{id}  Little Ash {lon} {lat}"
        ),
        sites("id name lon lat", '{id} "Little Ash" {lon} {lat}'),
        SITES + "#DQ,-70,43\n# moved in May, see the log\n",
        SITES + "DQ,,\nEV,NA,NA\nFW,-999.9,-999.9\n",
    ],
)
def test_site_tables(file, text):
    check(read_stations(file(text)), values=None)


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("Yr,Mo,Dy", lambda t: DAYS[t].replace("-", ",")),
        ("when", lambda t: DAYS[t].replace("-", "")),
        ("date", lambda t: "{d}{m}{y}".format(**parts(DAYS[t]))),
        ("date", lambda t: f"{1 + t % 12:02}.{2019 + t // 12}"),
        ("date", lambda t: f"{2019 + t // 12}.{1 + t % 12}"),
        ("date", lambda t: "{d}{m}20".format(**parts(DAYS[t]))),
        ("Date,Time", lambda t: f"07/03/2020,{11 + t}:00"),
        ("time", lambda t: f"2020-03-07 {11 + t}:00"),
        ("time", lambda t: f"{t}:30"),
        ("Total,date", lambda t: f"{VALUES[t].sum()},{DAYS[t]}"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*Total")
def test_columns_of_time_are_no_stations(file, header, stamp):
    check(read_stations(None, file(wide(header, stamp))))


def test_a_column_that_may_be_time_is_asked_about(file):
    path = file(wide("decyr", lambda t: str(2019 + t / 12)))
    with pytest.raises(jg.InputError, match=r"'decyr' runs in order.*`Columns.time`"):
        read_stations(None, path)
    check(read_stations(None, path, Columns(time="decyr")))
    assert read_stations(None, path, Columns(time="none")).sites.size == 4


@pytest.mark.parametrize("code", [999.9, -99, 99, 8888, -32768, 1e30])
def test_an_outlying_value_must_be_confirmed(file, code):
    coded, gappy = VALUES.copy(), VALUES.copy()
    coded[[1, 5], [0, 2]], gappy[[1, 5], [0, 2]] = code, np.nan
    path = file(wide("date", DAYS.__getitem__, coded))
    with pytest.raises(jg.InputError, match=r"2 time.*`Columns.gap`"):
        read_stations(None, path)
    check(read_stations(None, path, Columns(gap=("T", code))), values=gappy)
    check(read_stations(None, path, Columns(gap="none")), values=coded)


def test_rain_is_no_gap_code(file):
    rain = (np.random.default_rng(1).lognormal(0, 1.5, (14, 3)) * (VALUES > 12)).round(1)
    check(read_stations(None, file(wide("date", DAYS.__getitem__, rain))), values=rain)


def test_epa_holds_all_in_one_zipped_file(tmp_path):
    header = '"State Code","County Code","Site Num","POC","Latitude","Longitude","Date Local",'
    header += '"Arithmetic Mean","AQI","Address","Date of Last Change"'
    row = '"33","{id}","0010",1,{lat},{lon},"{day}",{v},7,"1 Elm St, Ash","2021-01-01"'
    text = long(header, row, ["001", "003", "005"])
    text += text.splitlines()[1].replace('"0010",1', '"0010",2').replace(str(VALUES[0, 0]), "9.5")
    with zipfile.ZipFile(path := tmp_path / "daily.zip", "w") as archive:
        archive.writestr("daily.csv", text)
    names = {"value": "Arithmetic Mean"}
    for cause, more in (
        ("`Columns.time`", {"time": "Date Local"}),
        ("`Columns.id`", {"id": "State Code,County Code,Site Num"}),
        ("`Columns.repeats`", {"repeats": "first"}),
    ):
        with pytest.raises(jg.InputError, match=cause):
            read_stations(path, columns=Columns(**names))
        names |= more
    ids = ["330010010", "330030010", "330050010"]
    check(read_stations(path, columns=Columns(**names)), ids)
    check(
        read_stations(path, columns=Columns(**names | {"repeats": None, "select": {"POC": 1}})), ids
    )
    mean = read_stations(path, columns=Columns(**names | {"repeats": "mean"})).readings[0, 0]
    assert mean == pytest.approx((VALUES[0, 0] + 9.5) / 2)


def test_ndbc_has_a_file_a_buoy(file):
    ids, header = (
        ["44005", "44007", "mdrm1"],
        "#YY  MM DD hh mm WDIR WTMP\n#yr  mo dy hr mn degT degC",
    )
    texts = [long(header, "{y} {m} {d} 00 50  MM {v}", stations=[s]) for s in range(3)]
    paths = [
        file(gzip.compress(t.encode()), f"{n}h2020.txt.gz") for n, t in zip(ids, texts, strict=True)
    ]
    buoys = file(sites("#STN LAT LON", "{id} {lat} {lon}", ids), "buoys.txt")
    found = read_stations(buoys, paths, Columns(value="WTMP"))
    check(found, ids)
    assert (
        "3 sites by 14 times" in found.summary and "'YY', 'MM', 'DD', 'hh', 'mm'" in found.summary
    )


def test_dwd_has_a_fixed_list_and_an_archive_a_station(file, tmp_path):
    header = "Stations_id von_datum geoBreite geoLaenge Stationsname Bundesland\n"
    header += "----------- --------- --------- --------- ---------------------- ----------"
    ids = ["00003", "00044", "00052"]
    text = sites(header, "{id} 19370101     {lat}   {lon} Groß Ösch      Baden-Württemberg", ids)
    for s, name in enumerate(ids):
        with zipfile.ZipFile(tmp_path / f"tageswerte_{name}.zip", "w") as archive:
            archive.writestr("Metadaten.txt", "words")
            row = f"{int(name):>11};{{y}}{{m}}{{d}};    3;  {{v}};-999;eor"
            archive.writestr(
                "produkt_klima.txt",
                long("STATIONS_ID;MESS_DATUM;QN_4; TMK; RSK;eor", row, stations=[s]),
            )
    files = (
        file(text.encode("cp1252"), "list.txt"),
        sorted(tmp_path.glob("*.zip")),
        Columns(value="TMK"),
    )
    with pytest.raises(jg.InputError, match="line 3: this is not UTF-8 text: give `encoding`"):
        read_stations(*files)
    check(read_stations(*files, encoding="cp1252", sheet="produkt*"), ids)


def test_usgs_repeats_its_header_for_each_site(file):
    ids = ["01010000", "01010500", "01011000"]
    header = "# a note\nagency_cd\tsite_no\tdec_lat_va\tdec_long_va\n5s\t15s\t16s\t16s"
    gauges = file(sites(header, "USGS\t{id}\t{lat}\t{lon}", ids), "sites.rdb")
    header = "#\n# more\nagency_cd\tsite_no\tdatetime\t6{0}_00060_00003\t6{0}_00060_00003_cd"
    header += "\n5s\t15s\t20d\t14n\t10s"
    blocks = [long(header.format(s), "USGS\t{id}\t{day}\t{v}\tA", ids, [s]) for s in range(3)]
    check(read_stations(gauges, file("".join(blocks), "dv.rdb")), ids)


def test_noaa_has_a_history_and_files_without_headers(file):
    usaf = ["722020", "722050", "999999"]
    row = '"{id}","12839","ASH","{lat}","{lon}","19730101"'
    text = sites('"USAF","WBAN","STATION NAME","LAT","LON","BEGIN"', row, usaf)
    history = file(text + '"999999","00001","BOGUS","","","19730101"\n', "isd-history.csv")
    texts = [long("", "{y} {m} {d} 00 {v} -9999", stations=[s]) for s in range(3)]
    paths = [file(text, f"{name}-12839-2020") for name, text in zip(usaf, texts, strict=True)]
    with pytest.warns(UserWarning, match="left out 1 station"):
        found = read_stations(history, paths, Columns(id="USAF,WBAN", time="1,2,3,4", value="5"))
    check(found, [f"{name}12839" for name in usaf])


def test_layouts(file):
    rows = (",".join([name, *map(str, VALUES[:, s])]) for s, name in enumerate(IDS))
    by_station = "\n".join([",".join(["station", *map(str, range(1995, 2009))]), *rows])
    both = long("STATION,DATE,LATITUDE,LONGITUDE,ELEVATION,TEMP", "{id},{day},{lat},{lon},5,{v}")
    header, *lines = wide("date", DAYS.__getitem__).splitlines()
    halves = [file("\n".join([header, *lines[i::2]]), f"{i}.csv") for i in range(2)]
    check(read_stations(file(SITES, "s.csv"), file(by_station)))
    check(read_stations(file(SITES, "s.csv"), halves))
    check(read_stations(None, file(both)))
    check(read_stations(file(both)))
    check(
        read_stations(
            None,
            file(long("GAUGE_NO;OBS_DAY;MEAN;N", "{id};{y}{m}{d};{v};3")),
            Columns(value="mean"),
        )
    )


@pytest.mark.parametrize(
    ("text", "names", "cause"),
    [
        (wide("date", DAYS.__getitem__), {"value": "AX"}, "`Columns.id`"),
        (wide("date", DAYS.__getitem__), {"id": "key"}, "no column is named 'key'"),
        (wide("date", DAYS.__getitem__), {"select": {"kind": 1}}, "no column is named 'kind'"),
        (long("epoch,id,value", "{t},{id},{v}"), {}, "`Columns.time`"),
        (long("", "{day},{v},{v}"), {}, "no header"),
        ("A,ano,B\n1.5,2019,2\n2.5,2019,3\n", {}, "'ano' looks like years"),
        (long("id,date,v", "{id},{day},{v}") + "ax,2021-01-01,1", {}, "'ax' and 'AX' one station"),
    ],
)
def test_what_is_unclear_names_the_argument(file, text, names, cause):
    with pytest.raises(jg.InputError, match=cause):
        read_stations(None, file(text), Columns(**names))


def test_workbooks(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    pytest.importorskip("python_calamine")
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for name, text in (
        ("Lists", "a,b\n1,2"),
        ("Data", wide("date", DAYS.__getitem__)),
        ("Sites", SITES),
    ):
        sheet = book.create_sheet(name)
        for line in text.splitlines():
            sheet.append(line.split(","))
    book.save(path)
    with pytest.raises(jg.InputError, match="`sheet` from Lists, Data"):
        read_stations(path, path)
    check(read_stations(path, path, sheet=("Sites", "Data")))
    book["Lists"].sheet_state = "hidden"
    book.save(path)
    check(read_stations(path, path))
    for fault, cause in ("#REF!", "cell D3: #REF!"), ("=1=1", "cell D3: a formula"):
        sheet["D1"], sheet["D3"] = "existing", fault
        book.save(path)
        with pytest.raises(jg.InputError, match=cause):
            read_stations(path)


def test_a_long_body_reads_as_a_short_one(file, monkeypatch):
    monkeypatch.setattr(table, "_LONG_TEXT", 0)
    monkeypatch.setattr(table, "SAMPLE_ROWS", 2)
    text = long("A title\nstation,date,note,value", '{id} ,{day},"a, b", {v}')
    check(read_stations(None, file(text)))
    check(read_stations(None, file(text + "#AX,2020-03-01,,1\n,,,\n")))
    for end, cause in ("CZ,2020-03-01", "2 values"), ("CZ,2020-03-01,,x", "'x' is not"):
        with pytest.raises(jg.InputError, match=f"line 45: {cause}"):
            read_stations(None, file(text + end))


def test_a_compressed_file_past_the_limit_is_refused(file, monkeypatch):
    monkeypatch.setattr(memory, "on_host", lambda: 10**8)
    with pytest.raises(jg.TooLarge, match=r"big\.csv\.gz"):
        read_stations(file(gzip.compress(b"0" * 2**25, 1), "big.csv.gz"))


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "Missing", "T"])
def test_long_columns_of_decimals_keep_their_gaps_and_their_text(file, monkeypatch, mark):
    rows = [f"{t},{s}.10,{t}.{s}" for t in range(1, 30) for s in range(1, 4)]
    path = file("\n".join(["time,station,value", *rows[:-1], f"29,3.10,{mark}"]))
    short = read_stations(None, path, jg.io.Columns(gap="T"))
    for name, value in ("_LONG_TEXT", 0), ("HEAD_ROWS", 5), ("SAMPLE_ROWS", 3):
        monkeypatch.setattr(table, name, value)
    monkeypatch.setattr(table, "as_table", fewer_than_20_rows(table.as_table))
    found = read_stations(None, path, jg.io.Columns(gap="T"))
    assert found.sites.ids == ["1.10", "2.10", "3.10"] and found.summary == short.summary
    np.testing.assert_allclose(found.readings, short.readings)
    assert np.isnan(found.readings).sum() == 1


def fewer_than_20_rows(as_table):
    def checked(sheet, *rest):
        assert len(sheet.rows) < 20, "the body was read row by row"
        return as_table(sheet, *rest)

    return checked
