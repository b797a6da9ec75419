import gc
import threading
import time

import pytest

from tagger.core.parallel import (
    group_by_size,
    map_in_threads,
    pause_garbage_collector,
    split_by_size,
)


def test_group_by_size_ends_group_at_min_size():
    assert list(group_by_size(["ab", "c", "", "defg", "h"], len, 3)) == [
        ["ab", "c"],
        ["", "defg"],
        ["h"],
    ]


@pytest.mark.parametrize("thread_count", [1, 3])
def test_map_in_threads_uneven_durations_preserves_order(thread_count):
    def compute_square_slowly(number):
        time.sleep(number % 3 / 1000)
        return number * number

    assert list(map_in_threads(compute_square_slowly, range(50), thread_count)) == [
        n * n for n in range(50)
    ]


@pytest.mark.parametrize("failing_stage", ["input", "function"])
def test_map_in_threads_error_yields_earlier_results(failing_stage):
    def raise_at_five(number, stage):
        if number == 5 and stage == failing_stage:
            raise ValueError(stage)
        return number

    actual = []
    items = (raise_at_five(number, "input") for number in range(9))
    with pytest.raises(ValueError, match=failing_stage):
        actual.extend(map_in_threads(lambda number: raise_at_five(number, "function"), items, 3))
    assert actual == [0, 1, 2, 3, 4]


def test_map_in_threads_flush_stops_read_ahead():
    items = iter(range(9))
    results = map_in_threads(str, items, 3, should_flush_after=lambda number: number == 2)
    assert [next(results) for _ in range(3)] == ["0", "1", "2"]
    assert next(items) == 3


def test_pause_garbage_collector_overlapping_calls_leave_it_enabled():
    def pause_repeatedly():
        for _ in range(2000):
            with pause_garbage_collector():
                time.sleep(0)

    threads = [threading.Thread(target=pause_repeatedly) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert gc.isenabled()


def test_pause_garbage_collector_already_disabled_stays_disabled():
    gc.disable()
    try:
        with pause_garbage_collector():
            pass
        assert not gc.isenabled()
    finally:
        gc.enable()


@pytest.mark.parametrize("prelude", ["", "import concurrent.futures.thread"])
def test_map_in_threads_after_main_thread_ends_returns_results(python, prelude):
    code = (
        f"import threading\n{prelude}\n"
        "def run_late():\n"
        "    threading.main_thread().join()\n"
        "    from tagger.core.parallel import map_in_threads\n"
        "    print(*map_in_threads(abs, range(-3, 0), 2))\n"
        "threading.Thread(target=run_late).start()"
    )
    assert python("-c", code).stdout == b"3 2 1\n"


@pytest.mark.parametrize("min_size", [1, 3, 5, 100])
@pytest.mark.parametrize("items", [[], [""], ["ab", "c", "", "defg", "h", ""]])
def test_split_by_size_equals_group_by_size(items, min_size):
    expected = list(group_by_size(items, len, min_size))
    assert split_by_size(items, map(len, items), min_size) == expected
