"""Numba kernels: NumPy arrays in and out."""
