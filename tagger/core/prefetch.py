"""Cache prefetching for kernels that look up large tables at unpredictable indices."""

from typing import Any

from numpy.typing import NDArray

from tagger.core.jit import jit_inline


@jit_inline
def is_compiled() -> bool:
    """Return whether the calling kernel is compiled. Prefetching only slows the interpreter."""
    return False


@jit_inline
def prefetch(array: NDArray[Any], index: int) -> None:
    """Start loading item `index` of the flattened `array` into the cache. Any index is safe."""
