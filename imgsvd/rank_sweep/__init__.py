"""The rank experiment. `experiment` is the way in, `pictures` and `stacks` measure, and `result` saves."""
