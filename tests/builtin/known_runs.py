"""Seeded runs whose outcome is known. Those of boids hold for glibc's sine and cosine."""

from typing import NamedTuple


class Run(NamedTuple):
    model: str
    params: dict
    seed: int | None
    steps: int
    actions: list
    stats: list
    digest: str | None


# fmt: off
# Under henad-0.3 streams. The digest is FNV-1a over the state's arrays.
AGENT_RUNS = [
    Run("boids", {"num_agents": 5}, None, 0, [], [9.0, 0.3548055648803711, -2.136875534057617], "3e04a7e6d9d427a3"),
    Run("boids", {"num_agents": 1000, "world_width": 141.421, "world_height": 141.421}, 42, 20, [],
        [3.9894775390625, 0.3874208593161311, 0.03975424170773476], "ac21afd11338d12a"),
    Run("boids", {"num_agents": 500, "world_width": 400, "world_height": 300}, None, 50, [("randomise_headings", 10)],
        [3.0829982910156253, 0.3885263165421784, 1.0290702010514214], "1d7daeec204a4ea0"),
    Run("boids", {"num_agents": 16421, "world_width": 4000, "world_height": 4000}, 7, 5, [],
        [6.998291227488096, 0.049801041599307844, 0.01003928328890649], "66253de00330eb09"),
    Run("boids", {"num_agents": 200, "world_width": 60, "world_height": 500}, 0, 30, [("randomise_headings", 30)],
        [3.1005560302734376, 0.04162904689088464, 0.3735773478727788], "5fb6ad24aefafcf2"),
    Run("boids", {"num_agents": 300, "world_width": 100, "world_height": 100, "visual_range": 10,
        "protected_range": 25, "min_speed": 12, "max_speed": 4}, 1, 30, [],
        [6.880000000000001, 0.2834446905553341, 0.46824049271022283], "ba442a6ebf93511f"),
    Run("boids", {"num_agents": 20, "world_width": 1, "world_height": 7.5}, 3, 20, [("randomise_headings", 0)],
        [3.3924560546875, 0.4473233655095101, -0.0846529483795166], "8d6ff17bff5dc23d"),
    Run("ants", {}, None, 1, [], [0, 0, 0.9990000128746033], "92eaf34e4ea6abab"),
    Run("ants", {}, None, 1500, [], [486, 368, 2114.4477221183524], "40ababad9eb3aecd"),
    Run("ants", {}, 42, 1500, [], [578, 790, 2230.493789634384], "a265ceb1401e6464"),
    Run("ants", {"num_agents": 9000, "world_width": 64.9, "world_height": 48}, 7, 400, [],
        [5787, 8786, 2740.3119602969964], "6c76ef9eb0b6a592"),
    Run("ants", {"num_agents": 300, "world_width": 32, "world_height": 32, "update_cutdown": 0.75, "reward": 2.5,
        "momentum": 0.5, "random_action": 0.3, "evaporation": 0.9}, 0, 600, [("reset_colony", 300)],
        [171, 628, 122.65023427068323], "d473f55de1bd39f7"),
    Run("ants", {"num_agents": 3, "world_width": 1, "world_height": 1}, 5, 10, [], [0, 0, 0.9900450110435486],
        "c96b54ba0b915bb2"),
    Run("ants", {"num_agents": 10, "world_width": 2, "world_height": 9}, 5, 50, [], [6, 31, 112.49795794487],
        "154a09bec5f08ea7"),
]

# Under henad-0.3 streams. The digest starts the SHA-256 of the export.
NETWORK_RUNS = [
    Run("virus_network", {}, None, 100, [], [5800, 3958, 242], "efdfcd4cca40f051"),
    Run("virus_network", {"num_agents": 1000, "initial_outbreak_size": 10, "virus_check_frequency": 2,
        "gain_resistance_chance": 0.3}, 1, 1000, [], [244, 0, 756], "e37ae3432de290ad"),
    Run("virus_network", {"num_agents": 8, "average_node_degree": 3, "keep_rewiring": True,
        "virus_spread_chance": 0.3, "recovery_chance": 0.2, "gain_resistance_chance": 0.3},
        7, 20, [("rewire", 0), ("rewire", 5), ("rewire", 5)], [2, 2, 4], "bbd6f511da0cb4ec"),
    Run("virus_network", {"num_agents": 1300, "directed": True, "keep_rewiring": True, "virus_spread_chance": 0.2,
        "virus_check_frequency": 3, "initial_outbreak_size": 20}, 7, 60, [], [124, 1137, 39], "2686d0284555e56e"),
    Run("virus_network", {"num_agents": 10, "average_node_degree": 2, "network": "Geometric"}, 3, 0, [], [7, 3, 0],
        "f6ca3bfb599d4c75"),
    Run("virus_network", {"num_agents": 5000, "world_width": 1500, "world_height": 400, "network": "Geometric",
        "virus_spread_chance": 0.2, "initial_outbreak_size": 20}, 3, 60, [], [659, 3995, 346], "e5ecf0ace4fadcc8"),
    Run("virus_network",
        {"num_agents": 4, "average_node_degree": 20, "initial_outbreak_size": 9, "keep_rewiring": True},
        0, 3, [("rewire", 1)], [1, 3, 0], "11e183048a1ea8e5"),
    Run("virus_network", {"num_agents": 1}, 0, 3, [("rewire", 1)], [0, 0, 1], "fb12418982dd1dd9"),
    Run("team_assembly", {}, None, 0, [], [0, 0, 6, 0, 1.0, 4.0], "7059a0698496541d"),
    Run("team_assembly", {}, None, 3, [], [9, 9, 6, 0, 1.0, 13.0], "7b0d6c100d1fdb2d"),
    Run("team_assembly", {}, 1, 1000, [], [96, 114, 18, 21, 0.3798449612403101, 11.727272727272727],
        "08290a7764850d85"),
    Run("team_assembly", {"num_agents": 103, "team_size": 7, "max_downtime": 7, "world_width": 30,
        "world_height": 200, "p": 0.7, "q": 0.5}, 5, 60, [], [20, 82, 43, 37, 1.0, 35.0], "57e5c573d679d13c"),
    Run("team_assembly", {"num_agents": 1, "team_size": 8, "p": 1}, 1, 10, [], [0, 0, 0, 28, 1.0, 8.0],
        "9a3ae66eb17b58e1"),
]

KEYED_RUNS = [
    Run("boids", {"num_agents": 300, "world_width": 200, "world_height": 200}, 1, 20, [],
        [3.467969970703125, 0.4453330530909201, 0.18686047012607257], None),
    Run("ants", {"num_agents": 500, "world_width": 60, "world_height": 60}, 1, 400, [],
        [205.0, 268.0, 1668.9755346349266], None),
    Run("virus_network", {"num_agents": 1200, "keep_rewiring": True, "virus_spread_chance": 0.1}, 1, 40, [],
        [176.0, 983.0, 41.0], "38cced417057f97b"),
    Run("team_assembly", {}, 1, 300, [], [81.0, 124.0, 16.0, 25.0, 0.3858267716535433, 14.11111111111111],
        "b48de44e657ba1f3"),
]
# fmt: on
