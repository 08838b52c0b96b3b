"""The parts of the `points` learner."""
