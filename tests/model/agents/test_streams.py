"""Keyed streams, against their definition written out in Python's own integers."""

from hypothesis import given, settings
from hypothesis import strategies as st

import henad

MASK, G = 2**64 - 1, 0x9E3779B97F4A7C15


def mix(value):
    value = (value + 0x73475CB40A568E8D) & MASK
    value = ((value ^ value >> 30) * 0xBF58476D1CE4E5B9) & MASK
    value = ((value ^ value >> 27) * 0x94D049BB133111EB) & MASK
    return value ^ value >> 31


def start(seed, purpose, number, item):
    return mix(mix(mix(mix(seed) + purpose * G) + number * G) + item * G)


def words(state, count=1):
    drawn = []
    for _ in range(count):
        state ^= (state << 13) & MASK
        state ^= state >> 7
        state ^= (state << 17) & MASK
        drawn.append(state >> 32)
    return drawn


class Square(henad.Cell):
    word: int


class Red(henad.Agent):
    early: int
    word: int

    @henad.parallel
    def draw(self):
        self.early = self.rng.next_bits()


class Blue(Red):
    pass


class Draws(henad.AgentModel):
    id = "draws"
    agents = [Red, Blue]
    space = henad.Grid(Square)
    grid_width, grid_height = 3, 2
    word: int
    order: list[int]

    def init(self):
        for _ in range(20):
            self.spawn(Red, self.cells[0])
            self.spawn(Blue, self.cells[0])
        self.draw()

    def step(self):
        self.draw()
        self.order = [agent.id for _ in range(2) for agent in self.shuffled(Blue)]
        for _ in range(2):
            self.all(Red)[3].spawn()

    @henad.action
    def other(self): ...

    @henad.action
    def draw(self):
        self.word = self.rng.next_bits()
        for agent in self.all():
            agent.word = agent.rng.next_bits()
        for cell in self.cells:
            cell.word = cell.rng.next_bits()


def test_the_definition_gives_the_published_start():
    assert start(1, 2, 7, 4095) == 1563042454928484886


@settings(max_examples=10, deadline=None)
@given(seed=st.integers(0, MASK))
def test_each_stream_starts_where_it_should(seed):
    simulation, blues = henad.Simulation(Draws, seed=seed, jit=False), [2**40 + count for count in range(20)]

    def check(purpose, number, draws):
        arrays = simulation.view().arrays
        assert arrays["Blue.id"].tolist() == blues
        assert arrays["Blue.word"].tolist() == [words(start(seed, purpose, number, id), draws)[-1] for id in blues]
        assert [arrays["word"]] == words(start(seed, purpose + 3, number, 0))
        assert arrays["Square.word"].ravel().tolist() == [
            words(start(seed, purpose + 6, number, cell))[0] for cell in range(6)
        ]
        return arrays

    check(1, 0, draws=1)
    simulation.step(2)
    arrays = check(2, 1, draws=2)  # a stream carries on from the parallel pass
    children = [mix(start(seed, 2, tick, 3) + k * G) % 2**63 for tick in (0, 1) for k in (1, 2)]
    assert arrays["Red.id"].tolist() == [*range(20), *children]
    shuffles = [sorted(blues, key=lambda id, j=j: mix(start(seed, 5, 1, j) + id * G)) for j in (1, 2)]
    assert arrays["order"].tolist() == shuffles[0] + shuffles[1]
    for firing in range(2):
        simulation.act("draw")
        check(3, (1 << 32) + firing, draws=1)
