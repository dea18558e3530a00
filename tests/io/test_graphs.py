import gzip

import networkx as nx
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import jaxgreedy as jg

pytestmark = pytest.mark.filterwarnings("ignore:.*(title|both directions)")
W = np.array([[0, 3, 0, 1], [3, 0, -2, 0], [0, -2, 0, 5], [1, 0, 5, 0]])
EDGES = "1 2 3\n2 3 -2\n3 4 5\n1 4 1\n"


def matrix(path):
    (graph,) = jg.io.read_graphs(path)
    return graph.dense()


@pytest.mark.parametrize(
    "text",
    [
        "4 4\n" + EDGES,
        "4 4 J \r\n" + EDGES.replace("\n", " \r\n"),
        "# made by hand\n4 4\n# edges\n" + EDGES,
        "My graph\n4 4\n" + EDGES,
        "4 4\n0 1 3.0\n1 2 -2.0\n2 3 5.0\n0 3 1.0\n",
        "4 4\n" + EDGES.replace("5", "5,0"),
        "4\t4\n" + EDGES.replace(" ", "\t"),
        EDGES,
        EDGES + "2 1 3\n3 2 -2\n4 3 5\n4 1 1\n",
        "c a comment, with commas\np edge 4 4\ne 1 2 3\ne 2 3 -2\nc more\ne 3 4 5\ne 1 4 1\n",
        "Weight;Source;Target\n3;Ann Lee;b\n-2,0;b;c\n5;c;d\n1;Ann Lee;d\n",
        "a b 3\nb c -2\nc d 5\na d 1\n",
        "0,3,0,1\n3,0,-2,0\n0,-2,0,5\n1,0,5,0\n",
        "%%MatrixMarket matrix coordinate real general\n4 4 4\n" + EDGES,
        "%%MatrixMarket matrix coordinate integer symmetric\n4 4 4\n2 1 3\n3 2 -2\n4 3 5\n4 1 1\n",
    ],
)
def test_text_forms_are_one_graph(file, text):
    np.testing.assert_array_equal(matrix(file(text, "graph.txt")), W)


def test_library_forms_are_one_graph(tmp_path):
    np.save(tmp_path / "g.npy", W)
    sparse.save_npz(tmp_path / "g.npz", sparse.csr_array(W))
    scipy.io.savemat(
        tmp_path / "g.mat", {"Problem": {"name": "g", "A": sparse.csc_array(W.astype(float))}}
    )
    nx.write_graphml(nx.from_numpy_array(W), tmp_path / "g.graphml")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(matrix(path), W)
    np.save(tmp_path / "stack.npy", [W, 2 * W])
    assert jg.cut(jg.io.read_graphs(tmp_path / "stack.npy")).value.tolist() == [8, 16]


def test_repeated_edges_add_and_self_loops_are_announced(file):
    with pytest.warns(UserWarning) as notes:
        np.testing.assert_array_equal(
            matrix(file("3 3\n1 2 1\n2 1 4\n3 3 9\n")), [[0, 5, 0], [5, 0, 0], [0, 0, 0]]
        )
    assert "1 self-loop" in str(notes[0].message) and "1 repeated" in str(notes[1].message)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4 5\n" + EDGES, "line 1: the header promises 5 edges and 4 follow"),
        ("4 3\n" + EDGES, "promises 3 edges"),
        ("4 4\n" + EDGES[:-2], "line 5: 2 values where 3 belong"),
        ("3 4\n" + EDGES, "line 4: vertices must be whole numbers from 1 to 3"),
        ("4 4\n" + EDGES.replace("5", "nan"), "line 4"),
        ("1 2 x\n2 3 1\n3 4 1\n", "line 1"),
        ("4000000000 1\n1 2 1\n", "at most 50,000,000 vertices"),
        ("p edge 4000000000 1\ne 1 2\n", "at most 50,000,000 vertices"),
        (
            "%%MatrixMarket matrix coordinate real general\n4000000000 4000000000 1\n1 2 1\n",
            "at most",
        ),
        ("%%MatrixMarket matrix coordinate real general\n4 4 9\n" + EDGES, "cut short"),
        ("ann bob 1\nbob cy 1\ncy Ann 1\n", "line 3: are 'Ann' and 'ann' one vertex"),
        ("<graphml><graph", "GraphML"),
    ],
)
def test_a_bad_graph_names_its_cause(file, text, cause):
    with pytest.raises(jg.InputError, match=f"graph.txt.*{cause}"):
        jg.io.read_graphs(file(text, "graph.txt"))


@pytest.mark.filterwarnings("ignore")
@given(
    st.lists(
        st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(-99, 99)).map(
            lambda e: (*sorted(e[:2]), e[2])
        ),
        max_size=12,
    ),
    st.sampled_from([" ", "\t", ",", ";", "  "]),
    st.sampled_from([0, 1]),
)
def test_any_rudy_file_reads_back(tmp_path_factory, edges, separator, base):
    edges, expected = [(0, 1, 1), *edges], np.zeros((8, 8))
    for i, j, w in edges:
        expected[i, j] += w * (i != j)
    rows = [(8, len(edges)), *((i + base, j + base, w) for i, j, w in edges)]
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text("\n".join(separator.join(map(str, row)) for row in rows))
    np.testing.assert_array_equal(matrix(path), expected + expected.T)


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 30), st.text(",\n #pe1.-", max_size=3), st.integers(0, 30))
def test_a_damaged_graph_is_read_or_refused_cleanly(tmp_path_factory, at, junk, lost):
    path, text = tmp_path_factory.getbasetemp() / "damaged.txt", "4 4\n" + EDGES
    path.write_text(text[:at] + junk + text[at + lost :])
    try:
        assert jg.io.read_graphs(path)[0].size >= 2
    except jg.InputError as error:
        assert "damaged.txt" in str(error)


@pytest.mark.parametrize(
    "group",
    [
        ["../graphs/G11", "G11_crlf.txt", "G11_zero_based.txt", "G11.mat"],
        ["../graphs/G1", "G1_stray_header_token.txt"],
        ["ca-netscience.mc", "ca-netscience.wel"],
    ],
)
def test_published_files(data, group):
    first, *others = (matrix(data / "graph-formats" / name) for name in group)
    for other in others:
        np.testing.assert_array_equal(other, first)


def rows(header, row):
    edges = (dict(zip("uvw", line.split(), strict=True)) for line in EDGES.splitlines())
    return header + "".join(row.format(**edge) + "\n" for edge in edges)


GRAPHML = '<graphml><key id="w" for="all" attr.name="weight"><default>3</default></key>{}</graphml>'
EDGE = '<edge source="{u}" target="{v}"><data key="w">{w}</data></edge>'
BANNER = "%%MatrixMarket matrix coordinate real symmetric\n"


@pytest.mark.filterwarnings("ignore:.*(commented|twice)")
@pytest.mark.parametrize(
    "text",
    [
        rows("source,target,weight\n", "{u},{v},{w}") + "#2,4,50\n",
        rows("source,target,rating,time\n", "{u},{v},{w},1500000000"),
        rows("Source,Target,Type,Id,Weight\n", "{u},{v},Undirected,{u},{w}"),
        rows("", "{u} {v} {{'weight': {w}, 'colour': 'red'}}"),
        rows("cFILE: x\np edge 4 8\n", "e\t{u}\t{v}\t{w}"),
        rows('*Vertices 4\n1 "Old Ash"\n2 b\n*Arcs\n*Edges\n', "{u} {v} {w} c Blue"),
        rows(
            "graph [ node [id 1] node [id 2] node [id 3] node [id 4]\n",
            "edge [source {u} target {v} value {w}]",
        )
        + "]",
        "% METIS\n4 4 1\n2 3 4 1\n1 3 3 -2\n2 -2 4 5\n3 5 1 1\n",
        "4 4 011\n9 2 3 4 1\n9 1 3 3 -2\n9 2 -2 4 5\n9 3 5 1 1\n",
        rows("4 4\n", "{u}0 {v}0 {w}"),
        rows("", "{u}.000e+00 {v}.0 {w}"),
        rows(BANNER[1:] + "4 4 4\n", "{v} {u} {w}0.0D-01"),
        rows(BANNER[:-1] + " by hand\n4 4 8\n", "{v} {u} {w}\n{u} {v} {w}"),
        GRAPHML.format(
            '<graph><edge source="1" target="2"/><node id="1"/><node id="2"><graph>'
            + "".join(rows("", EDGE).splitlines()[1:])
            + "</graph></node></graph>"
        ),
    ],
)
def test_published_forms_are_one_graph(file, text):
    np.testing.assert_array_equal(matrix(file(text, "graph.txt")), W)
    np.testing.assert_array_equal(matrix(file(gzip.compress(text.encode()), "graph.gz")), W)


@pytest.mark.parametrize(
    "header", ["source,target,timestamp\n", "# FromNodeId,ToNodeId,date\n", "a,b,time\n"]
)
def test_a_time_is_no_weight(file, header):
    (graph,) = jg.io.read_graphs(file(rows(header, "{u},{v},150000000{u}")))
    np.testing.assert_array_equal(graph.dense(), W != 0)
    assert "edge list; 4 vertices, 4 edges; no weights" in graph.summary


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (rows("", "{u} {v} 150000000{u}"), {"weight": "none"}, W != 0),
        (rows("", "{u},{v},{w},1500000000") + "1,3,0,1500000000\n", {"weight": 3}, W),
        (rows("from,to,age,flow\n", "{u},{v},7,{w}"), {"weight": "flow"}, W),
        (rows("a,b,age\n", "{u},{v},7"), {"weight": "none"}, W != 0),
        (rows("", "{u} {v} 2020-01-0{u}"), {"weight": "none"}, W != 0),
        ("4 4\n2 4\n1 3\n2 4\n1 3\n", {"format": "metis"}, W != 0),
    ],
)
def test_an_unclear_graph_names_the_argument_that_settles_it(file, text, options, expected):
    with pytest.raises(jg.InputError, match=f"`{next(iter(options))}`"):
        jg.io.read_graphs(file(text))
    np.testing.assert_array_equal(jg.io.read_graphs(file(text), **options)[0].dense(), expected)


def test_every_graph_of_a_graphml_file_is_read(file):
    graphs = jg.io.read_graphs(file(GRAPHML.format(f"<graph>{rows('', EDGE)}</graph>" * 2)))
    assert [graph.size for graph in graphs] == [4, 4]


def test_a_decimal_comma_in_matrix_market_is_refused(file):
    with pytest.raises(jg.InputError, match="line 3: ','"):
        jg.io.read_graphs(file(BANNER + "2 2 1\n2 1 1,5\n"))


def test_a_matrix_can_be_had_as_it_stands(file, tmp_path):
    np.save(tmp_path / "q.npy", expected := [[-1, 2], [0, 3]])
    entries = "1 1 -1\n1 2 2\n2 2 3\n"
    general = BANNER.replace("symmetric", "general") + "2 2 3\n" + entries
    for path in tmp_path / "q.npy", file("2 3\n" + entries), file(general, "q.mtx"):
        (found,) = jg.io.read_graphs(path, diagonal=True)
        np.testing.assert_array_equal(sparse.csr_array(found.matrix).toarray(), expected)


@pytest.mark.parametrize("header", ["source,weight", "Weight,node,year", "from;Cost"])
def test_a_column_of_weights_is_never_taken_for_vertices(file, header):
    separator = ";" if ";" in header else ","
    rows = [separator.join(row[: header.count(separator) + 1]) for row in ("127", "238", "319")]
    with pytest.raises(jg.InputError, match="holds no vertices"):
        jg.io.read_graphs(file("\n".join([header, *rows])))
