"""Models that never come back, or never stop growing, where their parameter says. A comment names each such line."""

import os
import time

import henad

PLACES = ["nowhere", "init", "step", "pass", "last_part", "stat", "action", "recursion", "list", "births"]


def depth(level):
    return 1 + depth(level + 1)  # recursion


def beat(model):
    while model.where == "stat" and model.tick == 2 and model.count >= 0:  # stat
        pass
    return model.count + len(model.hoard) + sum(bug.age for bug in model.all(Bug))


class Bug(henad.Agent):
    age: int
    is_last: bool

    @henad.parallel
    def grow(self):
        is_stuck = self.model.where == "pass" or (self.model.where == "last_part" and self.is_last)
        while is_stuck and self.age >= 0:  # pass, last_part
            self.age |= 1
        for _ in range(2000):  # long enough that a helper gets the last part
            self.age += self.rng.randrange(2)


class Runaway(henad.AgentModel):
    id = "runaway"
    agents = [Bug]
    where = henad.Choice(PLACES)
    count: int
    hoard: list[list[int]]
    stats = {"Beat": beat}

    def init(self):
        for number in range(2000):
            self.spawn(Bug, is_last=number == 1999)
        self.hoard.append([1])
        while self.where == "init" and self.count >= 0:  # init
            self.count |= 1

    def step(self):
        while self.where == "step" and self.count >= 0:  # step
            self.count |= 1
        if self.where == "recursion":
            self.count = depth(0)
        while self.where == "list":
            self.hoard.append([self.count] * 50)  # list
        while self.where == "births":
            self.spawn(Bug)  # births

    @henad.action
    def poke(self):
        while self.where == "action" and self.count >= 0:  # action
            self.count |= 1


class PlainRunaway(henad.PlainModel):
    id = "plain_runaway"
    where = henad.Choice(["nowhere", "init", "step", "stat", "recursion", "sleep"])
    stats = {"Beat": "beat"}

    def spin(self, place):
        while self.where == place:  # plain
            os.getpid()

    def init(self):
        self.spin("init")
        time.sleep(1e6 * (self.where == "sleep"))  # sleep

    def step(self):
        self.spin("step")
        if self.where == "recursion":
            depth(0)

    def beat(self):
        self.spin("stat")
        return self.tick
