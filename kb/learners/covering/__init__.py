"""What the separate-and-conquer learners share: the covering loop, the searches and the final write-up."""

# RISE's squared distance between two values of a category is at least this, so that only a covered row is
# at distance 0. It stands here because running a saved model needs it, and must not load Numba.
LEAST_DIFFERENCE = 1e-12
