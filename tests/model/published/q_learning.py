"""Calvano et al. (2020), Artificial intelligence, algorithmic pricing, and collusion. AER 110, 3267."""

import math

import numpy as np

import henad

PRICES = np.linspace(1.4, 2.0, 5)
SETTINGS = {"alpha": 0.15, "delta": 0.95, "rounds": 20, "policy": "greedy"}


def logit_demand(prices, quality=2.0, *, mu=0.25):
    weights = np.exp((quality - np.asarray(prices)) / mu)
    return weights / (weights.sum() + 1)


class Seller(henad.Agent):
    q: np.ndarray
    profit: float

    def act(self, state, epsilon):
        if SETTINGS["policy"] == "greedy" and self.rng.random() > epsilon:
            row = self.q[state]
            return self.rng.choice(np.flatnonzero(row == row.max()))
        return self.rng.randrange(len(PRICES))

    def learn(self, state, action, reward, following):
        target = reward + SETTINGS["delta"] * np.max(self.q[following])
        self.q[state + (action,)] += SETTINGS["alpha"] * (target - self.q[state][action])
        self.profit += reward


class Duopoly(henad.AgentModel):
    id = "q_learning"
    agents = [Seller]
    decay = henad.Float(0.1, min=0)
    state: tuple[int, int]
    stats = {
        "Price": lambda model: PRICES[list(model.state)].mean(),
        "Profit": lambda model: math.fsum(seller.profit for seller in model.all()),
    }

    def init(self):
        for _ in range(2):
            self.spawn(Seller, q=np.zeros((len(PRICES),) * 3))
        self.state = (0, 0)

    def step(self):
        first, second = self.all(Seller)
        epsilon = math.exp(-self.decay * self.tick)
        for _ in range(SETTINGS["rounds"]):
            actions = tuple(seller.act(self.state, epsilon) for seller in (first, second))
            prices = [PRICES[action] for action in actions]
            rewards = (np.array(prices) - 1) * logit_demand(prices)
            for i, seller in enumerate([first, second]):
                seller.learn(self.state, actions[i], rewards[i], actions)
            self.state = actions
