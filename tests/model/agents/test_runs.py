import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.engine.lane import Lane
from henad.model.base import Build
from tests.model.agents.village import Village

SEEDS = st.integers(0, 2**64 - 1)


def outcome(simulation, ticks):
    series = [stats for _, stats in simulation.samples(ticks)]
    view = simulation.view()
    arrays = {**view.arrays, "grid": view.grid, "points": view.points, "colors": view.point_colors}
    return series, {name: array.tolist() for name, array in arrays.items()}


@settings(max_examples=4, deadline=None)
@given(seed=SEEDS, width=st.integers(1, 7), policy=st.sampled_from(["none", "alms"]))
def test_python_gives_the_compiled_numbers(seed, width, policy):
    params, actions = {"grid_width": width, "policy": policy, "people": 20}, [("banish", 3)]
    compiled, plain = (henad.Simulation(Village, params, seed=seed, actions=actions, jit=jit) for jit in (True, False))
    assert outcome(compiled, 8) == outcome(plain, 8)


def test_threads_do_not_change_a_run():
    params = {"grid_width": 30, "grid_height": 30, "people": 512}
    runs = [henad.Simulation(Village, params, seed=5, threads=threads) for threads in (1, 2, 7)]
    assert runs[0].parallel_jobs == 113
    allocated = runs[0].heap_bytes
    one, two, seven = (outcome(run, 12) for run in runs)
    assert one == two == seven
    assert runs[0].heap_bytes > 1.3 * allocated  # births have moved the columns on the way


def test_a_kernel_keeps_nothing_of_its_last_run():
    lane, values = Lane(Village, Build(), ()), Village.schema().values({})
    for seed in (1, 2):
        lane.build(values, seed, ())
        lane.advance(15)
    fresh = henad.Simulation(Village, seed=2)
    fresh.step(15)
    assert lane.sample()[0].tolist() == list(fresh.sample().values())
    np.testing.assert_equal(dict(lane.view().arrays), dict(fresh.view().arrays))
    assert lane.heap_bytes() == fresh.heap_bytes


def test_an_action_that_only_draws_leaves_the_run_as_it_was():
    plain, disturbed = (henad.Simulation(Village, seed=3, actions=actions) for actions in ([], [("idle", 2)]))
    assert outcome(plain, 10) == outcome(disturbed, 10)


def test_an_action_refuses_by_returning_false():
    simulation = henad.Simulation(Village, {"people": 2})
    assert [simulation.act("banish"), simulation.act("banish"), simulation.act("idle")] == [True, False, True]
    assert simulation.population == 1


def test_stats_and_the_view_describe_one_state():
    simulation = henad.Simulation(Village, seed=8)
    simulation.step(12)
    stats, view = simulation.sample(), simulation.view()
    wealth = np.concatenate([view.arrays["Farmer.wealth"], view.arrays["Thief.wealth"]])
    buckets = [stats[f"Wealth.{bucket}"] for bucket in ("[0, 3)", "[3, 6)", "[6, 100)")]
    assert buckets == np.histogram(wealth, [0, 3, 6, 100])[0].tolist()
    assert [stats["Centre.x"], stats["Centre.y"]] == view.points.sum(axis=0).tolist()
    assert stats["Thieves"] == view.point_colors.sum() == len(view.arrays["Thief.id"])
    assert stats["People"] == simulation.population == len(wealth)
    assert view.grid.tolist() == (view.arrays["Plot.owner"] >= 0).tolist()
    assert view.extent == (7, 6)


def test_a_reference_to_a_dead_agent_reads_as_none_after_its_row_is_reused():
    simulation = henad.Simulation(Village, seed=4)
    founders = simulation.view().arrays["Farmer.id"]
    simulation.step(25)
    arrays = simulation.view().arrays
    survives = np.isin(founders, arrays["Farmer.id"])
    assert 0 < survives.sum() < len(founders)
    assert arrays["elders"].tolist() == np.where(survives, founders, -1).tolist()
    assert simulation.sample()["Elders"] == survives.sum()


class Counter(henad.Agent):
    value: int

    @henad.parallel
    def add_up(self):
        self.value = sum(other.value for other in self.model.all(Counter))


class Scheduled(henad.AgentModel):
    id = "scheduled"
    agents = [Counter]
    schedule = ["double", Counter.add_up, "record"]
    totals: list[int]

    def init(self):
        for value in (1, 2, 4):
            self.spawn(Counter, value=value)

    def double(self):
        self.all()[0].value *= 2

    def record(self):
        self.totals.append(self.all()[-1].value)


def test_passes_run_as_scheduled_and_a_parallel_one_reads_the_state_before_it():
    simulation = henad.Simulation(Scheduled)
    simulation.step(5)  # the values outgrow a byte on the way
    arrays = simulation.view().arrays
    assert (arrays["totals"].tolist(), arrays["Counter.value"].tolist()) == ([8, 32, 128, 512, 2048], [2048] * 3)


class Walker(henad.Agent):
    turns: int


class Meddler(henad.AgentModel):
    id = "meddler"
    agents = [Walker]
    space = henad.Grid()
    pairs: int

    def init(self):
        for _ in range(300):
            self.spawn(Walker, self.cell_at(0, 0))

    def step(self):
        for _ in self.shuffled(Walker):
            if self.tick == 0:
                self.pairs += sum(1 for _ in self.shuffled(Walker))
        for walker in self.cell_at(0, 0).agents(Walker):
            walker.turns += 1
            if walker.id == 299:
                for other in self.cell_at(0, 0).agents(Walker):
                    other.move_to(self.cell_at(1, 1))
                    if other.id < 100:
                        other.die()
                self.spawn(Walker, self.cell_at(0, 0))


def test_a_loop_visits_those_that_were_there_and_still_live():
    simulation = henad.Simulation(Meddler)
    simulation.step()
    arrays = simulation.view().arrays
    assert arrays["pairs"] == 300 * 300
    assert dict(zip(arrays["Walker.id"], arrays["Walker.turns"], strict=True)) == {
        id: int(id < 300) for id in range(100, 301)
    }
