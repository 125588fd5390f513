"""Guimerà and others' model of how teams form, and of the network of collaborators that they leave behind."""

from typing import Any

import numpy as np
from numpy import float32

from henad.builtin.parts.teams import (
    HALF,
    INCUMBENT,
    INCUMBENTS,
    LINK_PALETTE,
    MEMBER_PALETTE,
    MIXED,
    NEWCOMER,
    NEWCOMERS,
    PICK_ATTEMPTS,
    REPEATED,
    Point,
    corner,
    seat,
    starting_centre,
    team_radius,
)
from henad.model.agents import Plane
from henad.model.base import HENAD_0_3, KEYED
from henad.model.network import Edge, NetworkModel, Node
from henad.model.params import Float32, UInt32
from henad.model.stats import scalar


class Member(Node):
    born: int
    last_active: int
    listed_for: int  # the latest pick for which it was listed as a collaborator
    # Members queue by their latest team, so that a step need not search for those who retire.
    idler: "Member | None"
    busier: "Member | None"

    def join_queue(self) -> None:
        model, busiest = self.model, self.model.busiest
        self.idler, self.busier = busiest, None
        if busiest is None:
            model.idlest = self
        else:
            busiest.busier = self
        model.busiest = self

    def leave_queue(self) -> None:
        idler, busier = self.idler, self.busier
        if idler is None:
            self.model.idlest = busier
        else:
            idler.busier = busier
        if busier is None:
            self.model.busiest = idler
        else:
            busier.idler = idler

    def take_seat(self, centre: Point, direction: Point, population: int) -> None:
        width, height = self.model.width, self.model.height
        x, y = seat(centre, team_radius(population, width, height), direction, width, height)
        self.move_to(x, y)

    def color(self) -> int:
        if self.last_active != self.model.tick:
            return 0
        return NEWCOMER if self.born == self.model.tick else INCUMBENT


class Link(Edge):
    color: np.uint8


class TeamAssembly(NetworkModel):
    """Teams of newcomers and incumbents grow a collaboration network."""

    id = "team_assembly"
    name = "Team Assembly"
    agents, edge = [Member], Link
    space = Plane(torus=False, precision=float32)
    palette, edge_palette = MEMBER_PALETTE, LINK_PALETTE
    _stream_schemes_ = (KEYED, HENAD_0_3)

    num_agents: Any = UInt32(4, min=1, max=10_000_000, label="Number of Nodes", live=False)
    world_width: Any = Float32(100, min=1, max=10_000, step=1, live=False)
    world_height: Any = Float32(100, min=1, max=10_000, step=1, live=False)
    team_size: Any = UInt32(4, min=3, max=8)
    max_downtime: Any = UInt32(40, min=7, max=1_000_000)
    p: Any = Float32(0.4, min=0, max=1, step=0.01, label="Incumbent Chance", percent=True)
    q: Any = Float32(0.65, min=0, max=1, step=0.01, label="Collaborator Chance", percent=True)

    team: list[Member]
    idlest: Member | None
    busiest: Member | None
    picks: int

    stats = {
        "Newcomer-Newcomer Links": scalar(lambda model: model.links(NEWCOMERS), color=LINK_PALETTE[NEWCOMERS]),
        "Newcomer-Incumbent Links": scalar(lambda model: model.links(MIXED), color=LINK_PALETTE[MIXED]),
        "Incumbent-Incumbent Links": scalar(lambda model: model.links(INCUMBENTS), color=LINK_PALETTE[INCUMBENTS]),
        "Previous Collaborator Links": scalar(lambda model: model.links(REPEATED), color=LINK_PALETTE[REPEATED]),
        "Giant Component Share": scalar("giant_component_share", color=(232, 232, 232, 255)),
        "Mean Component Size": scalar("mean_component_size", color=(160, 124, 240, 255)),
    }

    def init(self) -> None:
        count, size = self.num_agents, self.team_size
        teams = (count + size - 1) // size
        for number in range(teams):
            centre = starting_centre(number, teams, self.width, self.height)
            team = [self.spawn(Member, 0, 0) for _ in range(min(size, count - number * size))]
            for place, member in enumerate(team):
                member.take_seat(centre, corner(place, len(team)), count)
                member.join_queue()
                for later in range(place + 1, len(team)):
                    member.link(team[later], color=INCUMBENTS)

    def step(self) -> None:
        now = self.tick + 1
        self.team.clear()
        for _ in range(self.team_size):
            self.recruit(now)
        self.seat_newcomers(now)
        self.link_team(now)
        self.retire_idle(now)

    def recruit(self, now: int) -> None:
        member = None
        if self.rng.next_float() < self.p:
            if self.rng.next_float() < self.q:
                member = self.pick_collaborator(now)
            if member is None:
                member = self.pick_anyone(now)
        if member is None:
            member = self.spawn(Member, 0, 0, born=now)
        else:
            member.leave_queue()
        member.last_active = now
        member.join_queue()
        self.team.append(member)

    def pick_collaborator(self, now: int) -> Any:
        self.picks += 1
        candidates = []
        for place in range(len(self.team)):
            for other in self.team[place].neighbours:
                if other.last_active != now and other.listed_for != self.picks:
                    other.listed_for = self.picks
                    candidates.append(other)
        return self.rng.choice(candidates) if candidates else None

    def pick_anyone(self, now: int) -> Any:
        for _ in range(PICK_ATTEMPTS):
            member = self.rng.choice(self.all(Member))
            if member.last_active != now:
                return member
        outsiders = [member for member in self.all(Member) if member.last_active != now]
        return self.rng.choice(outsiders) if outsiders else None

    def seat_newcomers(self, now: int) -> None:
        """They gather round the team's first incumbent."""
        centre, size = (HALF * self.width, HALF * self.height), len(self.team)
        for place in range(size):
            if self.team[place].born != now:
                centre = self.team[place].x, self.team[place].y
                break
        for place in range(size):
            if self.team[place].born == now:
                self.team[place].take_seat(centre, corner(place, size), len(self.all(Member)))

    def link_team(self, now: int) -> None:
        for place, one in enumerate(self.team):
            for later in range(place + 1, len(self.team)):
                other = self.team[later]
                incumbents = (one.born != now) + (other.born != now)
                link = one.edge_to(other) if incumbents == INCUMBENTS else None
                if link is None:
                    one.link(other, color=incumbents)
                else:
                    link.color = REPEATED

    def retire_idle(self, now: int) -> None:
        """The order of retirement decides that of the lists which later picks draw from."""
        leaving = []
        while (idlest := self.idlest) is not None and now - max(idlest.last_active, 1) > self.max_downtime:
            leaving.append(idlest)
            idlest.leave_queue()
        for member in sorted(leaving, key=lambda member: member.index):
            member.die()

    def links(self, kind: int) -> int:
        return sum(link.color == kind for link in self.edges)

    def giant_component_share(self) -> Any:
        return max(self.component_sizes()) / len(self.all(Member))

    def mean_component_size(self) -> float:
        return len(self.all(Member)) / len(self.component_sizes())
