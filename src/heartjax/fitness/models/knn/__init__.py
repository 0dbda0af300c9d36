"""K nearest neighbours, for classes and for values.

The earlier training row wins a tied distance, and the lowest class a tied vote. One unsigned
integer, a row's *key*, decides both distance and tie: the distance is in its high 24 bits, and the
row's *place* in its low 8.

Say that a subset holds two columns, a test row is 1 and 2 apart from the training row in place 5,
and the grid has 100 steps to a unit:

    distance = 100 * (1**2 + 2**2) = 500 steps
    key      = 500 << 8 | 5        = 128,005

An equally near row in place 9 has the key 128,009, and loses. A row at 499 steps has at most
127,999, and wins from any place. So the k nearest rows are the k smallest keys, no two keys are
equal, and a key's low bits say whose label votes.

Test rows go through in *panels*. Places count within a *page* of up to 256 training rows, and the
winners of several pages get new places, in order, to meet again. A *block* is as many rows as one
unrolled pass compares.
"""
