"""Nothing that held a dead agent or a removed edge comes to hold the one that takes its row."""

import enum
import functools
import itertools
from collections import deque
from dataclasses import dataclass

import pytest

import henad

both_ways = pytest.mark.parametrize("jit", [True, False])


class Tenant(henad.Node):
    rent: int

    def pay(self):
        self.rent += 1


class Hall(henad.Edge):
    pass


class House(henad.NetworkModel):
    """A tenant dies in tick 0, and a newcomer takes the row in tick 1."""

    id = "house"
    agents, edge = [Tenant], Hall
    found: int
    stats = {"Found": "found"}

    def init(self):
        self.spawn(Tenant).link(tenant := self.spawn(Tenant))
        self.keep(tenant)

    def step(self):
        if self.tick == 0:
            self.all()[1].die()
        else:
            self.spawn(Tenant).link(self.all()[0])
        self.found = self.look()


def found(model, jit):
    return [sample["Found"] for _, sample in henad.Simulation(model, jit=jit).samples(2)][1:]


class Term(enum.Enum):
    SHORT = "short"


class Lease:
    def __init__(self, tenant):
        self.tenant, self.term = tenant, Term.SHORT


@dataclass(eq=False)
class Deposit:
    tenant: Tenant | None


class Keys(House):
    leases: set[Lease]
    deposits: dict[Deposit, int]
    queue: deque[Tenant]
    hall: Hall | None
    later: list

    def keep(self, tenant):
        self.leases, self.deposits, self.hall = {Lease(tenant)}, {Deposit(tenant): 1}, tenant.edges[0]
        self.queue.append(tenant)
        tenants = [tenant]
        self.later.append(lambda: tenants[0] is None)

    def look(self):
        at_once = (self.queue[0] is None) + (self.hall is None)
        at_the_end = sum(key.tenant is None for key in self.leases) + sum(key.tenant is None for key in self.deposits)
        return at_once + 10 * (at_the_end + self.later[0]())


@both_ways
def test_they_are_none_in_deques_fields_and_objects_that_are_keys(jit):
    assert found(Keys, jit) == [2, 32]


class Evictions(House):
    due: list[Tenant]

    def keep(self, tenant):
        self.due.append(tenant)

    def step(self):
        due, self.due = self.due, []
        self.all()[-1].die()
        self.found = due.count(None)


@both_ways
def test_so_they_are_in_a_list_that_was_just_taken_out_of_its_field(jit):
    assert found(Evictions, jit) == [1, 0]


class Diarist(Tenant):
    days: list[int]

    @henad.parallel
    def write(self):
        self.days.append(0)


class Corridor(henad.Edge):
    days: list[int]


class Lent(House):
    agents, edge = [Diarist], Corridor

    def init(self):
        first = self.spawn(Diarist)
        first.link(self.spawn(Diarist), days=first.days).remove()

    def step(self):
        self.found = len(self.all()[0].days)


@both_ways
def test_a_removed_edge_no_longer_shares_its_containers(jit):
    assert found(Lent, jit) == [1, 2]


def reassigned(tenant):
    payer = None

    def pay():
        payer.pay()

    payer = tenant
    return pay


def house_that_keeps(make):
    class Kept(House):
        events: list

        def keep(self, tenant):
            self.events.append(make(tenant))

        def look(self):
            return 0

    return Kept


@both_ways
@pytest.mark.parametrize(
    "make",
    [
        lambda tenant: tenant.neighbours,
        lambda tenant: tenant.pay,
        lambda tenant: functools.partial(Tenant.pay, tenant),
        reassigned,
    ],
)
def test_a_function_or_a_sequence_that_holds_one_fails_the_run(make, jit):
    with pytest.raises(henad.HenadError, match="a function or a sequence in 'events' holds an agent that has died"):
        found(house_that_keeps(make), jit)


def test_an_iterator_that_could_hold_one_is_refused():
    with pytest.raises(henad.HenadError, match=r"test_expiry.py:\d+: 'events' keeps a generator"):
        found(house_that_keeps(lambda tenant: itertools.cycle([tenant])), True)
    assert found(house_that_keeps(lambda tenant: itertools.count()), True) == [0, 0]


@dataclass(eq=False)
class Link:
    tenant: Tenant | None
    following: "Link | None"


def house_with_a_chain(length):
    class Chained(House):
        chain: Link | None

        def keep(self, tenant):
            for _ in range(length):
                self.chain = Link(tenant, self.chain)

        def look(self):
            link, held = self.chain, 0
            while link is not None:
                link, held = link.following, held + (link.tenant is not None)
            return held

    return Chained


@pytest.mark.parametrize(("jit", "length"), [(True, 200_000), (False, 2000)])
def test_a_long_chain_of_objects_loses_the_dead(jit, length):
    assert found(house_with_a_chain(length), jit) == [length, 0]
