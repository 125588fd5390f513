"""A model whose loops are long enough for threads. `trouble` chooses what goes wrong in them."""

import henad


class Person(henad.Agent):
    wealth: int
    known: list[str]
    seen: int

    def live(self):
        self.wealth += self.rng.randrange(10)
        self.known = [*self.known[-3:], "x" * (self.wealth % 50)]
        trouble = self.model.trouble
        if trouble == "failures" and self.index % 1000 == 999:
            raise ValueError(f"person {self.index}")
        if trouble == "both" and self.id == 100:
            raise ValueError("the first failure")
        while trouble in ("endless", "both") and self.index > 15_000:  # endless
            self.wealth ^= 1

    @henad.parallel
    def look(self):
        self.seen = self.rng.choice(self.model.all()).wealth


class Crowd(henad.AgentModel):
    id = "crowd"
    agents = [Person]
    trouble = henad.Choice(["none", "failures", "endless", "both", "caught", "stat"])
    stats = {
        "Wealth": lambda m: sum(p.wealth + p.seen for p in m.all()),
        "Letters": lambda m: sum(len("".join(p.known)) // m.divisor(p) for p in m.all()),
    }

    def divisor(self, person):
        if self.trouble == "stat" and person.index % 1000 == 999:
            raise ValueError(f"person {person.index}")
        return 1

    def init(self):
        for _ in range(20_000):
            self.spawn(Person)

    @henad.action
    def cull(self):
        """The last take the first ones' places, so the loops no longer go in the order of the rows."""
        for person in self.all()[:50]:
            person.die()

    def tax(self):
        for person in self.all():
            person.wealth += 100 // (person.index - 5000)

    def step(self):
        for _ in range(2):
            for person in self.all():  # shared
                person.live()
        if self.trouble == "caught":
            try:
                self.tax()  # tried
            except ZeroDivisionError:
                return
        for person in self.all()[:1]:
            person.wealth += 200 * (self.tick == 2)  # more than a byte holds
