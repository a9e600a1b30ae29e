"""A seeded fuzzer: ops, dtypes, layouts, overlaps and options, good and bad, against a model.

PYTHONPATH=tests python -m fuzz --cases 1000000
"""
