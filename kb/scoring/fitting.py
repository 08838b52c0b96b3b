"""Fitting a scikit-learn estimator so that it shows progress and stops on Ctrl-C."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from multiprocessing import parent_process
from threading import Event, Thread
from typing import Any

import numpy as np

from kb.arrays import Codes, Floats
from kb.progress import log, progress


def fit(
    estimator: Any,
    matrix: Any,
    targets: Floats | Codes,
    weights: Floats,
    *,
    advice: str | None = None,
    apart: bool = False,
) -> Any:
    """Returns the fitted estimator. `advice` is given if the solver runs out of iterations.

    Compiled solvers never see Ctrl-C, so long work runs `apart`, in a process that can be ended.
    """
    in_worker = parent_process() is not None  # which can be ended as it is
    run = _fit_apart if apart and not in_worker else _fit_here
    with _clock():
        fitted = run(estimator, matrix, targets, None if (weights == 1).all() else weights)
    if advice and np.max(fitted.n_iter_) >= fitted.max_iter:
        log.warning("the fit stopped before it had settled; %s", advice)
    return fitted


def _fit_here(estimator: Any, matrix: Any, targets: Floats | Codes, weights: Floats | None) -> Any:
    # One thread adds in one order, so the model is the same on any number of cores.
    with _libraries().limit(limits=1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn|scipy")  # they name options that users cannot reach
        warnings.filterwarnings("error", "Training interrupted")  # or a half-trained network would be saved
        try:
            return estimator.fit(matrix, targets, sample_weight=weights)
        except UserWarning as warning:
            raise warning.__context__ or warning from None


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _fit_apart(estimator: Any, matrix: Any, targets: Floats | Codes, weights: Floats | None) -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(1)
    try:
        return pool.submit(_fit_here, estimator, matrix, targets, weights).result()
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _clock() -> Iterator[None]:
    """The solvers report no steps, so the seconds are counted."""
    done = Event()

    def tick() -> None:
        with progress("Fitting", unit="seconds") as advance:
            while not done.wait(1):
                advance(1)

    thread = Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
