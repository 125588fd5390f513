"""What a model is: parameters, stats, actions, streams, the kinds of model and model sets."""
