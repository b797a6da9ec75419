"""Machine code receives the same arguments, and returns the same results, as the interpreter."""

import math
import pickle
import sys
from typing import NamedTuple

import numpy as np
import pytest

from tagger.core import hashing
from tagger.core.compilation import cache, compiler, machine_code
from tagger.core.compilation.signatures import infer_tuple_type
from tagger.core.compilation.specialization import Specialization, find_callees
from tagger.core.jit import as_unsigned, kernel, multiply_wrapping

DIGITS = (1, 3, 1 << 40)


class Grid(NamedTuple):
    cells: np.ndarray
    scale: float
    is_negated: bool


class ReversedGrid(NamedTuple):
    is_negated: bool
    scale: float
    cells: np.ndarray


@kernel(cost=1.0)
def describe_row(grid, row):
    total = 0.0
    for column in range(grid.cells.shape[1]):
        total += grid.cells[row, column] * grid.scale
    return -total if grid.is_negated else total, row in DIGITS, grid.cells[row, 0], len(grid.cells)


@kernel(cost=1.0)
def copy_values(source, target):
    for index in range(0, len(source), len(target) - len(source) + 1):
        target[index] = source[index]


def compute_gamma(value):
    return math.gamma(value)


CELLS = np.arange(-12, 12, dtype=np.int32).reshape(4, 6)


@pytest.mark.parametrize(
    "arguments",
    [
        (Grid(CELLS, 0.5, False), 1),
        (Grid(CELLS, np.float64(2), np.True_), np.int32(2)),
        (pickle.loads(pickle.dumps(Grid(CELLS, 0.5, True))), 3),
        (Grid(np.frombuffer(CELLS.tobytes(), np.int32).reshape(2, 12), 0.5, False), 0),
        (Grid(CELLS[:, ::2], 0.5, False), 1),
        (Grid(CELLS.astype(np.uint8), 0.5, False), 0),
        (Grid(CELLS.astype(np.float32), 3, False), 0),
        (ReversedGrid(True, 0.5, CELLS), 1),
    ],
)
def test_call_wrapper_each_signature_matches_interpreter(arguments):
    describe_row.get_compiled()(Grid(CELLS, 1.0, False), 0)
    expected = describe_row.run_interpreted(*arguments)
    assert describe_row.get_compiled()(*arguments) == expected
    # This call passes through the wrappers of the other signatures.
    actual = describe_row.select_implementation(0)(*arguments)
    assert actual == expected
    assert list(map(type, actual))[1:] == [bool, type(expected[2]), int]


def test_call_wrapper_many_calls_keep_reference_counts():
    source, target = np.arange(3), np.zeros(3, np.int64)
    copy_values.get_compiled()(source, target)
    expected = sys.getrefcount(source)
    for _ in range(100):
        assert copy_values.select_implementation(0)(source, target) is None
    assert (sys.getrefcount(source), target.tolist()) == (expected, [0, 1, 2])


def test_call_wrapper_error_in_kernel_raises():
    with pytest.raises(IndexError, match="kernel copy_values failed"):
        copy_values.get_compiled()(np.arange(3), np.zeros(2, np.int64))


def test_call_wrapper_integer_overflow_raises():
    with pytest.raises(OverflowError, match=r"too (big|large)"):
        describe_row.get_compiled()(Grid(CELLS, 1.0, False), 1 << 70)


def test_kernel_unsupported_argument_raises():
    with pytest.raises(TypeError, match="not list"):
        copy_values.select_implementation(0)([1], [1])


def test_compiler_call_into_numba_runtime_raises():
    specialization = Specialization(compute_gamma, False, infer_tuple_type((2.0,)))
    with pytest.raises(TypeError, match="compute_gamma needs numba_gamma"):
        compiler.compile_object_code(specialization)


def test_find_callees_follows_module_attributes_and_nested_calls():
    def hash_first_char(chars):
        return hashing.hash_string(chars, 0, 1)

    expected = {hashing.hash_string, hashing.extend_hash, as_unsigned, multiply_wrapping}
    assert set(find_callees(hash_first_char)) == expected


def test_digest_reordered_fields_differs():
    def compute_digest(fields):
        pair = NamedTuple("Pair", [(field, int) for field in fields])(1, 2)
        return Specialization(copy_values.source, False, infer_tuple_type((pair,))).compute_digest()

    assert compute_digest("ab") == compute_digest("ab") != compute_digest("ba")


@pytest.mark.parametrize(
    ("build_sets", "run_sets", "expected"),
    [(["old"], ["new", "old"], b"code"), (["new", "old"], ["old"], None)],
)
def test_cache_other_processor_loads_only_supported_code(
    monkeypatch, tmp_path, build_sets, run_sets, expected
):
    specialization = Specialization(copy_values.source, False, infer_tuple_type((1,)))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "list_instruction_sets", lambda: build_sets)
    assert cache.write_object_code(specialization, b"code")
    monkeypatch.setattr(cache, "list_instruction_sets", lambda: run_sets)
    assert cache.read_object_code(specialization) == expected


def test_instruction_sets_without_avx2_exclude_level_3(monkeypatch):
    features = dict.fromkeys(" ".join(machine_code._X86_LEVELS.values()).split(), True)
    monkeypatch.setattr(machine_code.llvm, "get_process_triple", lambda: "x86_64-pc-linux-gnu")
    monkeypatch.setattr(
        machine_code.llvm, "get_host_cpu_features", lambda: features | {"avx2": False}
    )
    assert machine_code.list_instruction_sets.__wrapped__() == ["x86-64-v2", "x86-64"]
