"""The lowest layer: batches, characters, hashing, JIT compilation, threads and errors."""
