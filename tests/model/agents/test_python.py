"""Classes, sequences and lists behave as a Python programmer expects, compiled or not."""

import enum

import pytest

import henad
from henad.loading.identity import _digest_of_code, freeze_digest, model_digest


class Mood(enum.IntEnum):
    CALM = 0
    ANGRY = 1


class Animal(henad.Agent):
    age: int
    mood: Mood

    def cost(self, food=2, *, price=3):
        return food * price


class Sheep(Animal):
    wool: int


class Wolf(Animal):
    def die(self):
        self.model.answers.append(self.age)
        super().die()


class Fox(Animal):
    pass


class Idioms(henad.AgentModel):
    id = "idioms"
    agents = [Sheep, Wolf, Fox]
    numbers: list[int]
    answers: list[int]

    def init(self):
        self.numbers = []
        for age in range(3):
            self.spawn(Sheep, age=age)
            self.numbers.append(10 * age)
        self.spawn(Wolf, age=7, mood=Mood.ANGRY)
        self.spawn(Fox)

    def step(self):
        animals, wolf = self.all(), self.all(Wolf)[0]
        self.numbers.remove(0)
        self.answers = [
            len(self.all((Sheep, Fox))),
            sum(isinstance(animal, Wolf | Fox) for animal in animals),
            sum(hasattr(animal, "wool") for animal in animals),
            sum(animal.age for animal in animals[1:3]),
            sum(self.numbers) + self.numbers[::-1][0],
            int(10 in self.numbers and 0 not in self.numbers and bool(self.numbers)),
            wolf.cost() + wolf.cost(1, price=5),
            int(wolf.mood is Mood.ANGRY),
        ]
        wolf.die()


@pytest.mark.parametrize("jit", [True, False])
def test_idioms(jit):
    simulation = henad.Simulation(Idioms, jit=jit)
    simulation.step()
    assert simulation.view().arrays["answers"].tolist() == [4, 2, 3, 3, 50, 1, 11, 1, 7]
    assert simulation.population == 4


class Mover(henad.Agent):
    log: int

    @henad.parallel
    def move(self):
        self.log = 10 * self.log + 1


class Walker(Mover):
    pass


class Runner(Mover):
    @henad.parallel
    def move(self):
        super().move()
        self.log += 1


class Plant(henad.Agent):
    log: int

    @henad.parallel
    def feed(self):
        self.log = 10 * self.log + 3


class Grazer(Mover):
    @henad.parallel
    def feed(self):
        self.log = 10 * self.log + 4


@pytest.mark.parametrize(
    ("schedule", "logs"),
    [
        (None, [3, 1, 2, 14]),  # a grazer moves first, though the plant's `feed` comes before it
        ([Walker.move, Runner.move], [0, 1, 2, 0]),
        ([Mover.move, Plant.feed, Mover.move], [3, 11, 22, 11]),
    ],
)
def test_a_pass_is_for_the_kinds_that_the_schedule_names(schedule, logs):
    kinds = [Plant, Walker, Runner, Grazer]

    def init(self):
        for kind in kinds:
            self.spawn(kind)

    model = type("Passes", (henad.AgentModel,), {"id": "passes", "agents": kinds, "schedule": schedule, "init": init})
    simulation = henad.Simulation(model, jit=False)
    simulation.step()
    assert [simulation.view().arrays[f"{kind.__name__}.log"].item() for kind in kinds] == logs


class Bare(henad.AgentModel):
    id = "bare"

    def init(self): ...


def test_the_kind_that_a_schedule_names_is_part_of_the_models_identity():
    body = {"id": "passes", "agents": [Walker, Grazer], "init": lambda self: None}
    one, other = (type("Passes", (henad.AgentModel,), {**body, "schedule": [kind.move]}) for kind in (Walker, Grazer))
    assert model_digest(one) != model_digest(other)


@pytest.mark.parametrize(
    ("base", "kinds", "corrected"),
    [(Idioms, Idioms.agents, True), (Bare, [Plant, Grazer], True), (Bare, [Grazer, Plant], False)],
)
def test_only_a_model_whose_results_were_corrected_has_a_new_digest(base, kinds, corrected):
    model = type("Passes", (base,), {"agents": kinds})
    digest = model_digest(model)
    assert (digest != _digest_of_code(model, model._snapshot_, as_of_0_2=False)) == corrected
    freeze_digest(model)
    assert model_digest(model) == digest


def test_the_size_can_be_called_width_and_height():
    class Sized(henad.AgentModel):
        id = "sized"
        agents = [Fox]
        space = henad.Grid(size=("width", "height"))
        width, height = 3, 2
        stats = {"Cells": lambda model: len(model.cells), "Width": "width"}

        def init(self): ...

        def step(self): ...

    assert henad.Simulation(Sized, {"width": 5}, jit=False).sample() == {"Cells": 10, "Width": 5}
