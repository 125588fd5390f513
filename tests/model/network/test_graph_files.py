"""A network from an edge list as people publish them, or from networkx."""

import gzip
import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.errors import ModelError
from henad.loading.identity import model_digest
from tests.engine.gpu.support import adapter  # noqa: F401
from tests.support import cli, rows, subcommand

PATH = [(7, 900, 0.5), (900, 12, 2.0)]
FRAME = pd.DataFrame(PATH, columns=["From", "To", "Weight"])


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "snap": gzip.compress(b"# Nodes: 3\n# FromNodeId\tToNodeId\n7\t900\t.5\n900\t7\t.5\n12\t12\t1\n900\t12\t2\n"),
    "konect": b"% sym posweighted\n% 2 3 3\n7 900 \t0.5 \n900  12 2 \n",
    "excel": "sep=;\r\nOur ties;;\r\nfrom;to;weight;;\r\n7;900;0,5;;\r\n;;;;\r\n900;12;2;;\r\n".encode("utf-8-sig"),
    "own names": b'"person","friend","weight"\r7, 900, 0.5 # old\r900, 12, 2\r',
    "gephi": b"Id,Weight,Target,Source\n0,0.5,900,7\n1,2,12,900\n",
    "pandas": FRAME.set_axis(["a", "b", "weight"], axis=1).to_csv().encode(),
    "decimal commas": b"7 900 0,5\n900 12 2\n",
    "time first": b"time,i,j,weight\n20,7,900,0.5\n40,900,12,2\n",
    "named nodes": b"Our ties\nnode1,node2,weight\n7,900,0.5\n900,12,2\n",
    "parquet": FRAME.to_parquet(),
    "numpy": saved(lambda file: np.savetxt(file, PATH)),
    "networkx": b"7 900 {'weight': 0.5}\n900 12 {'weight': 2}\n",
}


def linked(graph, is_directed=False):
    """Each edge's ids and weight."""

    class Tie(henad.Edge):
        weight: float = -1

    class Person(henad.Node):
        pass

    found = []

    class Net(henad.NetworkModel):
        id = "net"
        agents, edge, directed = [Person], Tie, is_directed
        contacts = graph
        stats = {"People": henad.count(Person)}

        def init(self):
            ids = {node: id for id, node in self.link_graph(self.contacts, Person).items()}
            found.extend((ids[tie.source], ids[tie.target], tie.weight) for tie in self.edges)

        def step(self):
            pass

    henad.Simulation(Net, jit=False)
    return found


@pytest.fixture(scope="module")
def graph_of(tmp_path_factory):
    def declare(content, **options):
        path = tmp_path_factory.getbasetemp() / "edges.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return henad.Graph(path, **options)

    return declare


@pytest.mark.parametrize("how", SAVED)
def test_one_graph_however_it_is_saved(graph_of, how):
    assert linked(graph_of(SAVED[how])) == PATH


@pytest.mark.parametrize(
    ("text", "options", "nodes", "edges"),
    [
        ("New York\tRome\nRome\tOslo\n", {}, ["New York", "Oslo", "Rome"], [("New York", "Rome"), ("Rome", "Oslo")]),
        ("a,b\nc,d\n", {"header": True}, ["c", "d"], [("c", "d")]),
        ("id0,id1\nid1,id2\n", {}, ["id0", "id1", "id2"], [("id0", "id1"), ("id1", "id2")]),
        ("node1 node2\nnode2 node3\n", {}, ["node1", "node2", "node3"], [("node1", "node2"), ("node2", "node3")]),
        ("a,from\nfrom,to\n", {"header": False}, ["a", "from", "to"], [("a", "from"), ("from", "to")]),
        ("# tags\nfrom,to\nb,#a\n#a,c\n", {}, ["#a", "b", "c"], [("b", "#a"), ("#a", "c")]),
        ("%MatrixMarket matrix coordinate pattern general\n3 3 1\n2 1\n", {}, [1, 2, 3], [(2, 1)]),
        ("007 7\n", {}, ["007", "7"], [("007", "7")]),
        ("20 1 2\n40 1 2\n", {"columns": ["time", "source", "target"]}, [1, 2], [(1, 2)]),
        ("% asym unweighted\n% 1 3 3\n3 1\n", {}, [1, 2, 3], [(3, 1)]),
        ("% bip unweighted\n1 1\n2 1\n", {}, [1, 2, 3], [(1, 3), (3, 1), (2, 3), (3, 2)]),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n", {}, [1, 2, 3], [(2, 1), (1, 2)]),
    ],
)
def test_ids_and_directions(graph_of, text, options, nodes, edges):
    graph = graph_of(text, **options)
    assert graph.read().nodes.id.tolist() == nodes
    assert [edge[:2] for edge in linked(graph, is_directed=True)] == edges


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# a\n1 2 5\n\n2 1 6\n", "line 2 and line 4 link the same nodes, but differ in 'weight'"),
        ("1 2\n2 3\n3", "line 3 does not hold two ids"),
        ("1,2\n#N/A,3\n", "line 2 has #N/A in place of an id"),
        ("1,2\n2,\n", "line 2 lacks an id"),
        ("1 2\n2 3\n3 4O\n", "line 3, column 'id': '4O' is not a number"),
        ("0.5 1 2\n", "line 1: 0.5 is no id"),
        ("0 1 1 0 0\n1 0 0 1 1\n", "line 1 has 5 cells"),
        ("a,b\nc,d\n", "may be the columns' names, or two ids"),
        (",a,b\na,0,1\nb,1,0\n", "it is a matrix"),
        ('*Vertices 2\n1 "a"\n2 "b"\n*Edges 1\n1 2\n', "no edge list"),
        ("%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 5\n", "symmetric or general"),
        ("% nothing\n", "no edges"),
    ],
)
def test_what_could_be_misread_is_refused(graph_of, text, message):
    with pytest.raises(ModelError, match=message):
        linked(graph_of(text))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(*[st.sampled_from([-1, 0, 5, 2**62])] * 2, st.integers(-9, 9)), min_size=1, max_size=12),
    st.booleans(),
    st.sampled_from([("sum", sum), ("mean", np.mean), ("min", min), ("max", max), ("first", lambda all: all[0])]),
)
def test_rows_merge_as_a_dict_would(graph_of, given_rows, is_directed, merge):
    pairs = {}
    for one, other, weight in (row for row in given_rows if row[0] != row[1]):
        pair = (other, one) if (other, one) in pairs and not is_directed else (one, other)
        pairs.setdefault(pair, []).append(weight)
    graph = graph_of("".join(f"{a} {b} {weight}\n" for a, b, weight in given_rows), merge=merge[0])
    assert linked(graph, is_directed) == [(*pair, merge[1](weights)) for pair, weights in pairs.items()]
    assert [(row.source, row.target, row.weight) for row in graph.read().edges] == given_rows


MODELS = """
import networkx

import henad


class Tie(henad.Edge):
    weight: float = 10


class Member(henad.Node):
    club: str


class Club(henad.NetworkModel):
    id = "club"
    agents = [Member]
    edge = Tie
    directed = henad.Bool(False, live=False)
    ties = henad.Graph(networkx.karate_club_graph())
    stats = {
        "Weight": lambda model: sum(tie.weight for tie in model.edges),
        "Officers": lambda model: sum(member.degree for member in model.all() if member.club == "Officer"),
    }

    def init(self):
        self.link_graph(self.ties, Member)

    def step(self):
        pass


class Office(Club):
    id = "office"
    week = henad.Choice(["one", "two"], live=False)
    ties = henad.Graph("{week}.txt")

    def init(self):
        staff = {name: self.spawn(Member, club="Officer" if name == "ann" else "") for name in ["ann", "bo", "cy"]}
        self.link_graph(self.ties, staff)


class Other(Club):
    id = "other"
    ties = henad.Graph("other.txt")
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "one.txt").write_text("ann bo 1 5\nbo ann 1 6\nbo bo 1 7\nann cy 3 7\n")
    (tmp_path / "two.txt").write_text("ann,bo,,1\nbo,cy,0.5,1\n")
    (tmp_path / "other.txt").write_text("1 2\n")
    (tmp_path / "club.py").write_text(MODELS)
    return tmp_path / "club.py"


@pytest.mark.parametrize("options", [{}, {"device": "gpu"}], ids=str)
def test_a_networkx_graph_with_its_attributes(file, options, request):
    if "device" in options:
        request.getfixturevalue("adapter")
    graph, model = nx.karate_club_graph(), henad.load_models(file)["club"]
    degrees = sum(degree for node, degree in graph.degree if graph.nodes[node]["club"] == "Officer")
    for times in (1, 2):
        found = henad.Simulation(model, {"directed": times == 2}, **options).sample()
        assert found == {"Weight": times * graph.size("weight"), "Officers": times * degrees}


def test_a_study_says_what_it_merged_and_keeps_only_its_own_files(file, tmp_path):
    done = cli("--models", file, "office --vary week=one,two --steps 1 --out", tmp_path / "out")
    said = (
        "note: one.txt gives 3 nodes and 2 edges; merged 1 row with the opposite direction; left out 1 row from a node"
        " to itself; the edges have no field 'time'"
    )
    assert said in done.err
    found = [(row["Weight:final"], row["Officers:final"]) for row in rows(tmp_path / "out/runs.csv")]
    assert found == [("4", "2"), ("10.5", "1")]
    assert not (tmp_path / "out/model/other.txt").read_bytes()
    subcommand("verify --trust-stored-model", tmp_path / "out")


def test_an_id_without_a_node_is_named(file, tmp_path):
    (tmp_path / "one.txt").write_text("ann di 1 1\n")
    with pytest.raises(henad.HenadError, match="the graph has the id di, but"):
        henad.Simulation(henad.load_models(file)["office"])


def test_the_digest_covers_a_networkx_graph():
    def digest(weight):
        class Model(henad.PlainModel):
            id = "plain"
            ties = henad.Graph(nx.Graph([(1, 2, {"weight": weight, "handle": object()})]))

        return model_digest(Model)

    assert digest(1) == digest(1) != digest(2)
