"""The action's image and the docker runtime, on a real Docker engine."""
