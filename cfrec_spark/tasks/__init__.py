"""What runs inside a Spark task. Executors import only this, the kernels, NumPy and Arrow."""
