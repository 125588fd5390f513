"""An M/M/1 queue, which runs on events and has no step."""

from collections import deque

import henad


class Customer(henad.Agent):
    arrived: float

    def begin_service(self):
        self.after(self.rng.exponential(1 / self.model.service_rate), self.leave)

    def leave(self):
        shop = self.model
        shop.served += 1
        shop.time_spent += shop.time - self.arrived
        shop.line.popleft()
        self.die()
        if shop.line:
            shop.line[0].begin_service()


class Shop(henad.AgentModel):
    """Customers arrive at random, and one server takes them in turn."""

    id = "mm1"
    agents = [Customer]
    arrival_rate = henad.Float(0.8, min=0.001)
    service_rate = henad.Float(1.0, min=0.001)

    line: deque[Customer]
    served: int
    time_spent: float

    stats = {
        "Customers": henad.count(Customer),
        "Stay": lambda shop: shop.time_spent / shop.served if shop.served else None,
    }

    def init(self):
        self.await_arrival()

    def await_arrival(self):
        self.after(self.rng.exponential(1 / self.arrival_rate), self.arrive)

    def arrive(self):
        self.line.append(self.spawn(Customer, arrived=self.time))
        if len(self.line) == 1:
            self.line[0].begin_service()
        self.await_arrival()
