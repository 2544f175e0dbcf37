"""Fused loops and the thread pool that runs them: the only place with Numba or threads."""
