"""Fitting a scikit-learn estimator."""

import warnings
from threading import Thread
from typing import Any

import numpy as np

from kb.learners.dataset import Floats
from kb.model import OptionError
from kb.progress import log, progress

_TICK = 0.5  # seconds


def fit(estimator: Any, matrix: Any, targets: Any, weights: Floats, advice: str | None = None) -> Any:
    """Fits on another thread, because some solvers never see Ctrl-C and others swallow it.

    `advice` is given if the solver runs out of iterations.
    """
    failures: list[Exception] = []

    def work() -> None:
        try:
            estimator.fit(matrix, targets, sample_weight=None if (weights == 1).all() else weights)
        except Exception as error:
            failures.append(error)

    thread = Thread(target=work, daemon=True)
    with warnings.catch_warnings(), progress("Fitting", unit="seconds") as advance:
        warnings.filterwarnings("ignore", module="sklearn|scipy")  # they name options that users cannot reach
        thread.start()
        while thread.is_alive():
            thread.join(_TICK)
            advance(_TICK)
    if failures:
        raise failures[0]
    if advice and np.max(estimator.n_iter_) >= estimator.max_iter:
        log.warning("the fit stopped before it had settled; %s", advice)
    return estimator


def check_strength(strength: float) -> None:
    if not 1e-12 <= strength <= 1e12:
        raise OptionError(f"strength must be above 0 (from 1e-12 to 1e12), not {strength}")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise OptionError(f"seed must be from 0 to {2**32 - 1:,}, not {seed}")
