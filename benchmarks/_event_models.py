"""Agents that sleep for long, woken by events or found by a loop over all of them."""

import henad


class Sleeper(henad.Agent):
    due: int

    def wake(self) -> None:
        self.model.woken += 1
        self.after(self.rng.randint(1, 20_000), self.wake)


class Alarms(henad.AgentModel):
    id = "alarms"
    agents = [Sleeper]
    woken: int
    stats = {"Woken": "woken"}

    def init(self) -> None:
        for _ in range(100_000):
            self.spawn(Sleeper).wake()


class Rounds(henad.AgentModel):
    id = "rounds"
    agents = [Sleeper]
    woken: int
    stats = {"Woken": "woken"}

    def init(self) -> None:
        for _ in range(100_000):
            self.spawn(Sleeper)

    def step(self) -> None:
        for sleeper in self.all(Sleeper):
            if sleeper.due == self.tick:
                self.woken += 1
                sleeper.due += sleeper.rng.randint(1, 20_000)
