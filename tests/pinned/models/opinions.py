import henad


class Tie(henad.Edge):
    def color(self):
        return self.source.opinion != self.target.opinion


class Person(henad.Node):
    opinion: bool

    @henad.parallel
    def listen(self):
        if self.neighbours and self.rng.random() < self.model.openness:
            self.opinion = self.rng.choice(self.neighbours).opinion

    def color(self):
        return self.opinion


class Opinions(henad.NetworkModel):
    """People adopt the opinions of their friends, or find friends who agree with them."""

    id = "opinions"
    agents = [Person]
    edge = Tie

    people = henad.Int(500, min=10, live=False)
    openness = henad.Float(0.1, min=0, max=1)
    rewiring = henad.Float(0.1, min=0, max=1)

    stats = {
        "In Favour": lambda model: sum(person.opinion for person in model.all(Person)),
        "Disagreements": lambda model: sum(tie.color() for tie in model.edges),
        "Largest Group": lambda model: max(model.component_sizes()),
    }

    def init(self):
        for _ in range(self.people):
            self.spawn(Person, opinion=self.rng.random() < 0.5)
        self.link_at_random(mean_degree=4)

    def step(self):
        for tie in self.edges:
            person = tie.source
            if person.opinion != tie.target.opinion and person.rng.random() < self.rewiring:
                other = person.rng.choice(self.all(Person))
                if other.opinion == person.opinion and other != person and not person.is_linked(other):
                    tie.remove()
                    person.link(other)
