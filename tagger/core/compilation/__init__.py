"""Turning kernels into machine code. `tagger.core.jit` is the interface for all other packages.

Numba runs only in worker processes. Their product is an object file that depends on nothing but
the C library and Python's C API, so a process that tags loads it without importing Numba.

Terms:
    signature: The types of a call's arguments.
    specialization: A kernel with one signature, which is the unit of compilation and caching.
    call wrapper: The machine code that converts a Python call into a call of a specialization.

Modules:
    scheduler: Whether a call is interpreted, runs cached code or waits for the compiler.
    signatures: Arguments to signatures.
    specialization: `Specialization`, and the digest of everything that determines its code.
    cache: Object files on disk.
    machine_code: The target processor, and object files to callable functions.
    pool: The queue of specializations to compile, and the worker processes that serve it.
    worker: The parent's handle on a worker process.
    worker_main: The main loop of a worker process.
    compiler: A specialization to an object file, with LLVM.
    frontend: A specialization to LLVM IR, with Numba.
    intrinsics: Operations whose machine code differs from their Python source.
    call_wrapper: The LLVM IR of a call wrapper.
"""
