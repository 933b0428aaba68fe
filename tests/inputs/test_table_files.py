"""The path of a CSV or Parquet file goes wherever a frame does, however the file was saved."""

import gzip
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import gpubn
from gpubn.inputs import csv_files, table_files
from gpubn.support.arrays import to_host
from tests.helpers import from_arcs, sprinkler
from tests.processes import assert_one_line

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.usefixtures("cli")

M = gpubn.MISSING
NAMES = ["pain", "ok", "Größe"]
STATES = [["None", "süß", "=a,\nb"], ["TRUE", "FALSE"], ["1", "2", "3"]]
NET = from_arcs(3, [(1, 0), (2, 0)], names=NAMES, state_names=STATES, seed=1)[0]
CASES = "Größe,pain,ok\n1,None,TRUE\n3,süß,\n,,\n2,NA,FALSE\n"
MEANT = [[0, 0, 0], [1, M, 2], [M, M, M], [M, 1, 1]]
GRAPH = "Größe,pain,ok\n0,1,0\n0,0,0\n0,1,0\n"


def each_line(text, change):
    return "".join(change(at, line) + "\n" for at, line in enumerate(text.splitlines()))


SAVED = {
    "clean": str,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: each_line(text, lambda _, line: f'"{line}"'.replace(",", '","')),
    "spaces and quotes": lambda text: each_line(
        text, lambda _, line: f'"{line}"'.replace(",", '", "')
    ),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line break": str.rstrip,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "title": lambda text: "Pain\n\n" + text,
    "excel's title": lambda text: "sep=;\nTrial 7, by Ann;;\n;;\n" + text.replace(",", ";"),
    "empty lines": lambda text: text.replace("\n", "\n\n  \n"),
    "empty rows": lambda text: text + ",,\n,,,,\n\n",
    "empty columns": lambda text: each_line(text + ",,", lambda _, line: f",{line},,"),
    "uneven ends": lambda text: each_line(text, lambda at, line: line + "," * at),
    "pandas": lambda text: each_line(text, lambda at, line: f"{at - 1 if at else ''},{line}"),
    "numbers and empty rows": lambda text: each_line(
        text, lambda at, line: f"{at or ''},{line}\n,,,"
    ),
    "write.table with blanks": lambda text: each_line(
        text, lambda at, line: f'"{at}",' * bool(at) + line
    ),
    "write.csv": lambda text: each_line(text, lambda at, line: f'"{at or ""}",{line}'),
    "write.table": lambda text: each_line(
        re.sub(",(?=\n)", ",NA", text), lambda at, line: f'"{at}",' * bool(at) + line
    ),
}


def saved(content):
    Path("a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "a.csv"


@pytest.mark.parametrize("block", [7, 2**22])
@pytest.mark.parametrize("form", SAVED)
def test_cases_as_people_save_them(form, block, monkeypatch):
    monkeypatch.setattr(table_files, "_CELLS_AT_ONCE", block)
    text = CASES + CASES.partition("\n")[2] * 14  # longer than the search for the header
    assert np.array_equal(NET.log_prob(saved(SAVED[form](text))), NET.log_prob(MEANT * 15))


@pytest.mark.parametrize("form", SAVED)
def test_a_graph_as_people_save_it(form):
    path = saved(SAVED[form](GRAPH))
    assert NET.compare(path)["shd"] == 0
    assert gpubn.from_adjacency([path], names=NAMES)[0].arcs() == NET.arcs()
    own = gpubn.from_adjacency(Path(path))[0]
    assert (own.names, own.arcs()) == (["Größe", "pain", "ok"], [(0, 1), (2, 1)])


def test_a_graphs_rows_may_have_names_in_any_order():
    assert NET.compare(saved(",ok,pain,Größe\npain,0,0,0\nGröße,0,1,0\nok,0,1,0\n"))["shd"] == 0


@pytest.mark.parametrize("matrix", [[[0, 1], [0, 0]], [[0, 1, 0], [0, 0, 0], [1, 0, 0]]])
def test_a_matrix_with_no_header_is_a_plain_array(matrix):
    np.savetxt("a.csv", matrix, delimiter=",")
    assert gpubn.from_adjacency("a.csv").adjacency().tolist() == [matrix]


def test_a_matrix_that_lacks_a_row_is_refused():
    with pytest.raises(ValueError, match="a row and a column for each node"):
        gpubn.from_adjacency(saved("a,b,c\n0,0,1\n1,0,0\n"))


@pytest.mark.parametrize("name", ["a.bif", "a.xml", "a.net", "a.uai"])
def test_a_networks_file_is_no_matrix_and_the_refusal_says_how_to_open_it(name):
    sprinkler().write(name)
    for call in (sprinkler().compare, gpubn.from_adjacency):
        with pytest.raises(ValueError, match=f"^{name} is not an adjacency matrix.*gpubn.read"):
            call(name)


def test_a_case_is_not_taken_for_a_header_that_has_a_typo():
    net = from_arcs(3, [(0, 1)], names=list("ABC"), state_names=[list("abc")] * 3, seed=1)[0]
    with pytest.raises(ValueError, match="'Bb' names no node"):
        net.log_prob(saved("A,Bb,C\na,a,a\na,b,c\nb,b,b\n"))


def test_utf_16_without_its_mark_is_named():
    with pytest.raises(ValueError, match="byte-order mark"):
        NET.log_prob(saved("pain,ok\nNone,TRUE\n".encode("utf-16-le")))


def containers_of(frame):
    frame.to_parquet("a.parquet")
    return [frame, frame.to_dict("series"), pa.Table.from_pandas(frame), "a.parquet"]


@pytest.mark.parametrize("labels", [NAMES, range(3)])
def test_a_graphs_index_counts_in_every_container(labels):
    frame = pd.DataFrame([[0, 0, 0], [1, 0, 0], [1, 0, 0]], labels, labels)
    for moved in (frame[::-1], frame.iloc[[1, 2, 0]], frame.iloc[:, [1, 2, 0]]):
        for graph in (*containers_of(moved), [row for _, row in moved.iterrows()]):
            assert gpubn.from_adjacency(graph, names=NAMES)[0].arcs() == NET.arcs()


def test_a_graph_may_be_records():
    assert NET.compare(pd.read_csv(saved(GRAPH)).to_dict("records"))["shd"] == 0


@pytest.mark.parametrize("states", [["Y", "N"], ["t", "f"]])
def test_one_is_not_taken_for_an_abbreviated_no(states):
    net = gpubn.from_adjacency([[0]], names=["a"], state_names=[states], seed=1)[0]
    with pytest.raises(ValueError, match="not taken for a position"):
        net.log_prob(saved("a\n1\n"))


@pytest.mark.parametrize("index", ["id", "Größe", ["ok", "id"]])
def test_an_index_is_read_if_it_names_a_node(index, monkeypatch):
    monkeypatch.setattr(table_files, "_CELLS_AT_ONCE", 1)
    frame = pd.DataFrame({"Größe": [1, 2], "ok": [False, True], "id": [7, 5]}).set_index(index)
    for cases in containers_of(frame.drop(columns="id", errors="ignore")):
        assert np.array_equal(NET.log_prob(cases), NET.log_prob([[M, 1, 0], [M, 0, 1]]))


def test_columns_whose_rows_have_different_labels_are_refused():
    with pytest.raises(ValueError, match="label their rows differently"):
        NET.log_prob({"ok": pd.Series([True, False]), "Größe": pd.Series([1, 2], [1, 0])})


def test_named_tuples_are_records():
    rows = list(pd.DataFrame({"Größe": [1], "ok": [False], "pain": [0]}).itertuples(index=False))
    assert NET.log_prob(rows)[0] == NET.log_prob(rows[0]) == NET.log_prob([0, 1, 0])


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("missing", [0.6, 1])
def test_gpubns_own_files_come_back_row_for_row(name, missing, backend, monkeypatch):
    monkeypatch.setattr(table_files, "_CELLS_AT_ONCE", 50)
    for source in (NET, NET.redraw(3, seed=1), gpubn.sample(nodes=1, seed=1)[0]):
        for path in {name, "b.parquet"}:
            gpubn.simulate_to(source, path, rows=80, missing=missing, seed=1, overwrite=True)
        nets = source.to(backend)
        expected = to_host(nets.log_prob(pd.read_parquet("b.parquet")))
        assert expected.shape == (len(nets), 80)
        assert np.array_equal(to_host(nets.log_prob(name)), expected)


def test_a_path_serves_as_evidence_and_as_interventions():
    Path("a.csv.gz").write_bytes(gzip.compress(CASES.encode()))
    assert np.array_equal(NET.marginals("a.csv.gz"), NET.marginals(MEANT))
    assert np.array_equal(NET.simulate(4, 1, Path("a.csv.gz")), NET.simulate(4, 1, MEANT))
    assert NET.log_prob(saved("pain,ok\n")).shape == (0,)


def test_the_encoding_is_found_where_the_text_first_shows_it(monkeypatch):
    monkeypatch.setattr(csv_files, "_SAMPLE_BYTES", 2)
    for encoding in ("utf-8", "cp1252"):
        path = saved(("pain\n" + "None\n" * 99 + "süß\n").encode(encoding))
        assert NET.most_probable(path)[-2:, 0].tolist() == [0, 1]


def test_the_columns_that_pandas_adds_are_no_nodes():
    frame = pd.DataFrame({"ok": [True, False]}, index=[7, 3])
    frame.to_parquet("a.parquet")
    frame.to_csv("a.csv")
    for data in ("a.parquet", "a.csv", pd.read_csv("a.csv")):
        assert np.array_equal(NET.log_prob(data), NET.log_prob(frame))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\npain,ok\n\nNone,TRUE\nsour,TRUE\n", r"no state 'sour'.*\(line 5\)"),
        ("pain,ok\nNone,TRUE\nNone,TRUE\nNone", "line 4 has 1 cell, and the header has 2"),
        ("pain,ok\nNone,TRUE\nNone,TRUE\nNone,TRUE,1\n", "line 4 has 3 cells"),
        ("pain,ok\nNone,TRUE,x\nNone,TRUE,y\n", "a column with no label holds 'x'"),
        ("pain,ok\nNone,1\n", "not taken for a position"),
        ("pian,okay\n0,1\n1,0\n", "'pian' names no node.*did you mean 'pain'"),
        (",pian\n0,1\n1,0\n", "'pian' names no node"),
        ("None,TRUE\n", "'None' names no node"),
        ("\n,,\n", "no header"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not text"),
        (b"PAR1\x00", "damaged or cut short"),
    ],
    ids=range(11),
)
def test_a_fault_is_named_with_its_file(content, message):
    with pytest.raises(ValueError, match=f"^a.csv: .*{message}"):
        NET.log_prob(saved(content))


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_infer_writes_a_row_for_each_case(cli, backend, output, monkeypatch):
    monkeypatch.setattr(table_files, "_CELLS_AT_ONCE", 20)
    net = sprinkler()
    net.write("garden.bif")
    saved("wet;rain;sprinkler\n" + "soaked;;\ndry;TRUE;on\n;FALSE;\n" * 20)
    line = f"infer garden.bif --cases a.csv -o {output} --backend {backend} --json"
    facts = json.loads(cli(line).stdout)
    assert (facts["cases"], facts["impossible"]) == (60, 20)
    found = (pd.read_csv if output.endswith("csv") else pd.read_parquet)(output)
    assert " ".join(found) == (
        "wet=dry wet=damp wet=soaked rain=TRUE rain=FALSE sprinkler=on sprinkler=off log_prob"
    )
    assert found[1::3].isna().all(axis=None)
    for row, given in ((0, {"wet": "soaked"}), (59, {"rain": "FALSE"})):
        one = gpubn.infer(net, given)
        expected = [*one.to_pandas()["probability"], one.log_probability]
        assert found.iloc[row].tolist() == pytest.approx(expected, abs=1e-6)


def test_infer_names_the_line_of_a_position_that_a_node_lacks(monkeypatch):
    monkeypatch.setattr(table_files, "_CELLS_AT_ONCE", 20)
    net, cases = gpubn.sample(nodes=1, seed=1)[0], saved("node0\n" + "1\n" * 99 + "2\n")
    with pytest.raises(ValueError, match=r"no state '2'.*\(line 101\)"):
        gpubn.infer(net, cases=cases, path="out.csv")


def test_infer_takes_a_frame_and_writes_names_as_text():
    net = gpubn.from_adjacency([[0]], names=["=a"], tables=[[0.25, 0.75]])
    assert gpubn.infer(net, cases={"=a": [None]}, path="out.csv")["cases"] == 1
    header, row = Path("out.csv").read_text().splitlines()
    assert (header, row.split(",")[:2]) == ("'=a=state0,'=a=state1,log_prob", ["0.25", "0.75"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--cases a.csv", "(-o) go together"),
        ("-o out.csv", "(-o) go together"),
        ("--cases absent.csv -o out.csv", "absent.csv"),
        ("--cases a.csv -o out.txt", "must end in .csv or .parquet"),
        ("--cases a.csv -o a.csv --overwrite", "is the source"),
        ("--cases a.csv -o out.csv --given rain=TRUE", "--cases cannot go with --given"),
        (
            "--cases a.csv -o out.csv",
            "no state 'sodden': it has 'dry', 'damp', 'soaked' (line 101)",
        ),
    ],
)
def test_a_refusal_leaves_no_output(cli, options, words, monkeypatch):
    monkeypatch.setattr(table_files, "_CELLS_AT_ONCE", 20)
    sprinkler().write("garden.bif")
    saved("wet\n" + "dry\n" * 99 + "sodden\n")
    assert_one_line(cli(f"infer garden.bif {options}", code=2), words)
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "garden.bif"]
