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
