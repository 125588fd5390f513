def make_move(simulation, move):
    """A number of ticks, an action's id, or an edit as a pair."""
    if isinstance(move, int):
        simulation.step(move)
    elif isinstance(move, str):
        assert simulation.act(move)
    else:
        simulation.set(*move)
