"""Gai and Kapadia (2010), Contagion in financial networks. Proceedings of the Royal Society A 466, 2401."""

import heapq
import itertools
from collections import defaultdict
from dataclasses import dataclass, field

import henad


class Insolvent(Exception):
    def __init__(self, shortfall):
        super().__init__(f"short of {shortfall:.3f}")
        self.shortfall = shortfall


class Loan(henad.Edge):
    amount: float


class Bank(henad.Node):
    capital: float
    status: str = "solvent"

    def write_off(self, loss):
        self.capital -= loss
        if self.capital < 0:
            raise Insolvent(-self.capital)


@dataclass(order=True)
class Default:
    time: float
    bank: Bank = field(compare=False)


class Contagion(henad.NetworkModel):
    id = "bank_contagion"
    agents = [Bank]
    edge = Loan
    directed = True
    people = henad.Int(100, min=2, live=False)
    degree = henad.Float(3, min=0, live=False)
    queue: list[Default]
    cause: dict[Bank, Bank]
    shortfall: float
    stats = {
        "Failed": lambda model: sum(bank.status == "failed" for bank in model.all()),
        "Depth": "depth",
        "Shortfall": "shortfall",
    }

    def init(self):
        banks = [self.spawn(Bank, capital=0.04) for _ in range(self.people)]
        for lender, borrower in itertools.permutations(banks, 2):
            if self.rng.random() < self.degree / (len(banks) - 1):
                lender.link(borrower)
        for loan in self.edges:
            loan.amount = 0.2 / len(loan.source.successors)
        self.fail(max(banks, key=lambda bank: (len(bank.predecessors), -bank.index)), 0)

    def fail(self, bank, now):
        bank.status = "failed"
        heapq.heappush(self.queue, Default(now + self.rng.exponential(1), bank))

    def step(self):
        while self.queue and self.queue[0].time < self.tick + 1:
            event = heapq.heappop(self.queue)
            for lender in filter(lambda bank: bank.status != "failed", event.bank.predecessors):
                try:
                    lender.write_off(lender.edge_to(event.bank).amount)
                except Insolvent as error:
                    self.shortfall += error.shortfall
                    self.cause[lender] = event.bank
                    self.fail(lender, event.time)

    def depth(self):
        victims = defaultdict(list)
        for victim, culprit in self.cause.items():
            victims[culprit].append(victim)

        def below(bank):
            return max((1 + below(victim) for victim in victims.get(bank, [])), default=0)

        return max(map(below, self.all(Bank)))
