"""People who each meet someone in every tick, which a log records."""

import henad


class Person(henad.Agent):
    met: int = 0


class Meetings(henad.AgentModel):
    id = "meetings"
    agents = (Person,)
    contacts = henad.Log(source=Person, target=Person, layer=str)

    def init(self) -> None:
        for _ in range(100_000):
            self.spawn(Person)

    def step(self) -> None:
        for person in self.all(Person):
            other = self.rng.choice(self.all(Person))
            other.met += 1
            self.contacts.add(source=person, target=other, layer="home" if self.rng.random() < 0.3 else "work")
