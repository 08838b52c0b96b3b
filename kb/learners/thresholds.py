"""Thresholds that a person can read."""

import math
from functools import lru_cache


@lru_cache(maxsize=1 << 16)
def short_threshold(below: float, above: float, whole: bool = False) -> float:
    """The shortest decimal t near the midpoint with below <= t < above; a whole one for whole inputs."""
    middle = below / 2 + above / 2
    reach = above / 4 - below / 4
    if whole and above - below <= 2:
        return float(math.floor(middle)) if middle < above else below
    if reach > 0:
        # Only one number with this few places can be within reach, so no shorter one is passed over.
        for places in range(-math.floor(math.log10(2 * reach)) - 1, 330):
            rounded = round(middle, places) if places > -308 else 0.0
            if abs(rounded - middle) <= reach and below <= rounded < above:
                return rounded + 0.0
            if rounded == middle:
                break
    return below
