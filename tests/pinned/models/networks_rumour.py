import henad


class Friendship(henad.Edge):
    trust: float = 0.5


class Person(henad.Node):
    informed: bool

    @henad.parallel
    def listen(self):
        for friendship in self.edges:
            if friendship.other(self).informed and self.rng.random() < friendship.trust * self.model.chatter:
                self.informed = True

    def color(self):
        return self.informed


class Rumour(henad.NetworkModel):
    """A rumour spreads through a small world."""

    id = "rumour"
    agents = [Person]
    edge = Friendship

    shortcuts = henad.Float(0.1, min=0, max=1, live=False)
    chatter = henad.Float(0.5, min=0, max=1)
    stats = {"Informed": lambda model: sum(person.informed for person in model.all(Person))}

    def init(self):
        for number in range(200):
            self.spawn(Person, informed=number == 0)
        self.link_small_world(degree=4, rewiring=self.shortcuts)
        for friendship in self.edges:
            friendship.trust = self.rng.random()
