"""Logistic and ridge regression, fitted for a batch of subsets at once."""
