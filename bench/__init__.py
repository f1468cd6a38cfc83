"""Benchmarks: each script beside this file prints Markdown tables."""
