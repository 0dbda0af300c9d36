"""Support vector classification, as scikit-learn's `SVC` does it.

Each pair of classes fights a duel in each fold. `duels.py` says which rows take part, `solver.py`
fits them, `similarity.py` compares rows, and `kernel.py` joins these and counts the votes.

A duel's decision for a row x is `sum(coefficient[i] * similarity(x, x[i])) + intercept`. A row's
coefficient lies between 0 and its limit, which is C for the later class and -C for the earlier,
and the coefficients add up to 0.
"""
