"""Scores for subsets: the problem, its models and its metrics."""
