"""Decision trees. `id3`, `c45` and `cart` are one grower with different settings; each maps its paper to it.

`learner` has the stages: `grower`, `pruning`, `limits`, `leaves` and `writing`. Beneath them, `levels` builds
a `tree` from the top, and the Numba kernels are in `splits` and `routing`. `steps` shows the working.
"""
