"""The graph's lists, against plain Python lists that are edited by the same script."""

import networkx
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import henad
from examples.opinions import Opinions

SPAWN, RETIRE, REMOVE, LINK = range(4)


class Tie(henad.Edge):
    weight: float = 1.0
    color: int


class Member(henad.Node):
    sources: int
    targets: int

    @henad.parallel
    def tally(self):
        self.sources, self.targets = len(self.predecessors), len(self.successors)


class Editor(henad.NetworkModel):
    id = "editor"
    agents = [Member]
    edge = Tie
    schedule = ["edit", Member.tally, "report"]
    edits = henad.Int(10)
    run = henad.Int(1)  # edits of one sort in a row, with nothing that reads the nodes' lists between them
    directed = henad.Bool(False)
    script: list[int]
    rows: list[int]
    neighbours: list[int]
    sizes: list[int]
    found: int

    def init(self):
        for _ in range(8):
            self.spawn(Member)

    def edit(self):
        edit = LINK
        for count in range(self.edits):
            one, other = self.rng.choice(self.all()), self.rng.choice(self.all())
            number = self.rng.randrange(max(1, len(self.edges)))
            if count % self.run == 0:
                edit = min(self.rng.randrange(9 if self.run == 1 else 5), LINK)
            if edit == SPAWN:
                self.spawn(Member)
            elif edit == RETIRE and len(self.all()) > 1:
                one.die()
            elif edit == REMOVE and self.edges:
                self.edges[number].remove()
            elif edit == LINK and one != other:
                one.link(other, color=self.tick)
            else:
                continue
            for value in (self.tick, edit, one.index, other.index, number):
                self.script.append(value)

    def report(self):
        self.rows = [tie.other(member).index for member in self.all() for tie in member.edges]
        self.neighbours = [other.index for member in self.all() for other in member.neighbours]
        self.sizes = self.component_sizes()
        members = self.all()
        self.found = sum(one.edge_to(other) is not None for one in members for other in members)


def swap_remove(items, item):
    items[next(place for place, each in enumerate(items) if each is item or each == item)] = items[-1]
    items.pop()


class Reference:
    def __init__(self, script):
        self.live, self.edges, self.rows = list(range(8)), [], {row: [] for row in range(8)}
        free, dead, now = [], [], 0
        for serial, (tick, edit, one, other, number) in enumerate(script.reshape(-1, 5).tolist()):
            if tick != now:
                free, dead, now = free + dead, [], tick
            if edit == SPAWN:
                self.live.append(free.pop() if free else len(self.rows))
                self.rows[self.live[-1]] = []
            elif edit == RETIRE:
                for edge in [edge for edge in reversed(self.edges) if one in edge[:2]]:
                    self.remove(edge)
                swap_remove(self.live, one)
                dead.append(one)
            elif edit == REMOVE:
                self.remove(self.edges[number])
            else:
                for edges in (self.edges, self.rows[one], self.rows[other]):
                    edges.append((one, other, tick, serial))

    def remove(self, edge):
        for edges in (self.edges, self.rows[edge[0]], self.rows[edge[1]]):
            swap_remove(edges, edge)


@settings(max_examples=60, phases=[Phase.generate])
@given(
    seed=st.integers(0, 2**32),
    edits=st.integers(1, 90),
    run=st.sampled_from([1, 4, 20]),
    directed=st.booleans(),
    jit=st.booleans(),
)
def test_edits_keep_the_documented_orders(seed, edits, run, directed, jit):
    simulation = henad.Simulation(Editor, {"edits": edits, "run": run, "directed": directed}, seed=seed, jit=jit)
    simulation.step(4)
    view = simulation.view()
    expected = Reference(view.arrays["script"])
    slots = sorted(expected.live)
    assert view.edges.tolist() == [
        [slots.index(one), slots.index(other), tick] for one, other, tick, _ in expected.edges
    ]
    assert view.arrays["Tie.weight"].tolist() == [1] * len(expected.edges)
    assert view.arrays["rows"].tolist() == [a + b - row for row in expected.live for a, b, *_ in expected.rows[row]]
    assert view.arrays["neighbours"].tolist() == view.arrays["rows"].tolist()

    graph = networkx.MultiDiGraph([edge[:2] for edge in expected.edges])
    graph.add_nodes_from(slots)
    assert sorted(view.arrays["sizes"]) == sorted(map(len, networkx.weakly_connected_components(graph)))
    for name, degree in (("sources", graph.in_degree), ("targets", graph.out_degree)):
        assert view.arrays[f"Member.{name}"].tolist() == [(degree if directed else graph.degree)[row] for row in slots]
    pairs = set(graph.edges())
    assert view.arrays["found"] == len(pairs if directed else pairs | {(other, one) for one, other in pairs})


class Generated(henad.NetworkModel):
    id = "generated"
    agents = [Member]
    shape = henad.Choice(["random", "small_world", "preferential", "loop"])
    degree = henad.Int(4)
    rewiring = henad.Float(0.1)

    def init(self):
        for _ in range(300):
            member = self.spawn(Member)
        if self.shape == "random":
            self.link_at_random(self.degree)
        elif self.shape == "small_world":
            self.link_small_world(self.degree, self.rewiring)
        elif self.shape == "preferential":
            self.link_preferentially(self.degree // 2)
        else:
            member.link(member)


@pytest.mark.parametrize(
    ("shape", "theirs"),
    [
        ("random", lambda seed: networkx.gnm_random_graph(300, 600, seed)),
        ("small_world", lambda seed: networkx.watts_strogatz_graph(300, 4, 0.1, seed)),
        ("preferential", lambda seed: networkx.barabasi_albert_graph(300, 2, seed)),
    ],
)
def test_generated_graphs_are_like_networkx(shape, theirs):
    def ours(seed):
        edges = henad.Simulation(Generated, {"shape": shape}, seed=seed).view().edges[:, :2].tolist()
        graph = networkx.empty_graph(300)
        graph.add_edges_from(edges)
        assert graph.number_of_edges() == len(edges) == theirs(seed).number_of_edges()
        return graph

    def measures(graph):
        return networkx.average_clustering(graph), np.std([degree for _, degree in graph.degree])

    one, other = (np.array([measures(make(seed)) for seed in range(25)]) for make in (ours, theirs))
    assert np.all(np.abs(one.mean(0) - other.mean(0)) < 4 * np.sqrt((one.var(0) + other.var(0)) / 25))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"shape": "loop"}, "cannot be linked to itself"),
        ({"degree": 300}, "the mean degree must be"),
        ({"shape": "small_world", "degree": 3}, "an even degree"),
        ({"shape": "preferential", "degree": 0}, "must number from 1"),
    ],
)
def test_an_impossible_graph_fails_the_run(params, message):
    with pytest.raises(henad.HenadError, match=rf"{message}.*test_graph.py"):
        henad.Simulation(Generated, params)


def test_the_example_splits_in_two_when_people_only_rewire():
    simulation = henad.Simulation(Opinions, {"people": 40, "openness": 0, "rewiring": 1}, seed=1, jit=False)
    before = simulation.sample()
    simulation.step(30)
    after = simulation.sample()
    assert before["Disagreements"] > 20
    assert (after["Disagreements"], after["In Favour"]) == (0, before["In Favour"])
    assert after["Largest Group"] <= max(after["In Favour"], 40 - after["In Favour"]) < before["Largest Group"]
