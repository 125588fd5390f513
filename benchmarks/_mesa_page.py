"""Mesa's own page for its Schelling example on 100², for `solara run`. Plain markers are its quickest."""

from typing import Any

from mesa.examples.basic.schelling.model import Schelling
from mesa.visualization import SolaraViz, SpaceRenderer, make_plot_component
from mesa.visualization.components import AgentPortrayalStyle


def portrayal(agent: Any) -> AgentPortrayalStyle:
    return AgentPortrayalStyle(color="tab:orange" if agent.type else "tab:blue", size=8)


settings = {"width": 100, "height": 100, "homophily": 0.9}  # at which it never comes to rest
model = Schelling(**settings)
renderer = SpaceRenderer(model, backend="matplotlib")
renderer.draw_agents(portrayal)
page = SolaraViz(model, renderer, [make_plot_component("happy")], model_params=settings, play_interval=1)
