"""Times one side of `inputs.py` on a population's file: `people`, `households` or `pyarrow`. `make` writes one."""

import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import henad


class Person(henad.Agent):
    age: int
    male: bool
    home: str


def make(path: str, people: int) -> None:
    rng = np.random.default_rng(1)
    age = rng.integers(0, 90, people)

    def named(prefix: str, numbers: np.ndarray, has_one: np.ndarray | None = None) -> pa.Array:
        digits = pa.array(numbers, mask=None if has_one is None else ~has_one).cast(pa.string())
        return pc.binary_join_element_wise(prefix, pc.utf8_lpad(digits, 6, "0"), "")

    table = {
        "person_id": named("P", np.arange(people)),
        "age": age,
        "sex": rng.choice(["F", "M"], people),
        "region": rng.choice(["North", "South", "East"], people),
        "household_id": named("H", np.cumsum(rng.random(people) < 0.4)),
        "school_id": named("S", rng.integers(0, people // 2500 + 1, people), (age >= 5) & (age < 19)),
        "workplace_id": named("W", rng.integers(0, people // 40 + 1, people), (age >= 19) & (age < 66)),
    }
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def to_tick_0(path: str, has_households: bool) -> henad.Simulation:
    class Town(henad.AgentModel):
        id = "town"
        agents = [Person]
        people = henad.Table(path)
        households: dict[str, list[Person]]
        stats = {"People": henad.count(Person)}

        def init(self) -> None:
            for row in self.people:
                person = self.spawn(Person, age=row.age, male=row.sex == "M", home=row.household_id)
                if has_households:
                    self.households.setdefault(person.home, []).append(person)

        def step(self) -> None:
            pass

    return henad.Simulation(Town)


if __name__ == "__main__":
    side, path = sys.argv[1:3]
    if side == "make":
        make(path, int(sys.argv[3]))
    else:
        began = time.perf_counter()
        kept = pyarrow.csv.read_csv(path) if side == "pyarrow" else to_tick_0(path, side == "households")
        print(time.perf_counter() - began)
