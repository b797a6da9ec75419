"""Speed of `tagger.hmm` and hmmlearn, through their public APIs, on the same models and data."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.common import format_figure, print_header, print_row
from benchmarks.peers import import_peer
from tagger.hmm import HMM
from tagger.hmm.tables import Ints

type Call = Callable[[], object]

STEPS_BY_STATE_COUNT = {4: 200_000, 17: 50_000, 50: 10_000, 200: 1_000}
SYMBOL_COUNT = 100
ROUND_COUNT = 4
REPEAT_COUNT = 3
TASKS = [f"{ROUND_COUNT} Baum-Welch rounds", "Viterbi", "Likelihood"]


def measure_cpu_time(call: Call) -> float:
    """Return the CPU seconds that `call` takes."""
    start = time.process_time()
    call()
    return time.process_time() - start


def make_hmm_calls(model: HMM, symbols: Ints, lengths: list[int]) -> tuple[Call, ...]:
    """Return a call of `tagger.hmm` for each of `TASKS`."""
    # The time of `baum_welch` includes scoring the last model, which hmmlearn does not do.
    return (
        partial(model.baum_welch, symbols, lengths, iterations=ROUND_COUNT, tolerance=None),
        partial(model.viterbi, symbols, lengths),
        partial(model.log_likelihood, symbols, lengths),
    )


def make_hmmlearn_calls(
    model: HMM, symbols: Ints, lengths: list[int], implementation: str
) -> tuple[Call, ...]:
    """Return a call of hmmlearn for each of `TASKS`. `implementation` is "scaling" or "log"."""

    def build_peer() -> Any:
        peer_model = import_peer("hmmlearn.hmm").CategoricalHMM(
            model.n_states,
            n_features=model.n_symbols,
            implementation=implementation,
            init_params="",
            n_iter=ROUND_COUNT,
            tol=-np.inf,
        )
        peer_model.startprob_, peer_model.transmat_ = model.initial.copy(), model.transition.copy()
        peer_model.emissionprob_ = model.emission.copy()
        return peer_model

    column, initial_model = symbols[:, None], build_peer()
    return (
        lambda: build_peer().fit(column, lengths),
        partial(initial_model.decode, column, lengths, algorithm="viterbi"),
        partial(initial_model.score, column, lengths),
    )


def compare_times(hmm_call: Call, peer_calls: list[Call]) -> tuple[float, float]:
    """Return the best times of `hmm_call` and of the fastest of `peer_calls`, run alternately."""
    hmm_call()  # Loads the compiled kernels.
    peer_call = min(peer_calls, key=measure_cpu_time)
    hmm_times, peer_times = [], []
    for _ in range(REPEAT_COUNT):
        hmm_times.append(measure_cpu_time(hmm_call))
        peer_times.append(measure_cpu_time(peer_call))
    return min(hmm_times), min(peer_times)


def print_comparison(model: HMM, symbols: Ints, lengths: list[int]) -> None:
    """Print a row with both libraries' nanoseconds per step for each of `TASKS`."""
    hmm_calls = make_hmm_calls(model, symbols, lengths)
    scaling_calls = make_hmmlearn_calls(model, symbols, lengths, "scaling")
    log_calls = make_hmmlearn_calls(model, symbols, lengths, "log")
    scale = 1e9 / len(symbols)  # From seconds to nanoseconds per step.
    cells = []
    for task in range(len(TASKS)):
        hmm_time, peer_time = compare_times(hmm_calls[task], [scaling_calls[task], log_calls[task]])
        ratio = peer_time / hmm_time
        times = format_figure(hmm_time * scale), format_figure(peer_time * scale)
        cells.append(f"{' / '.join(times)} ({format_figure(ratio)}×)")
    print_row(model.n_states, f"{len(lengths):,} × {lengths[0]:,}", *cells)


def run() -> None:
    """Print this module's table."""
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print_header("States", "Sequences", *TASKS)
    for state_count, step_count in STEPS_BY_STATE_COUNT.items():
        model = HMM.random(state_count, SYMBOL_COUNT, rng=state_count)
        symbols = model.sample(step_count, rng=0).observations
        print_comparison(model, symbols, [step_count])
        print_comparison(model, symbols, [20] * (step_count // 20))
