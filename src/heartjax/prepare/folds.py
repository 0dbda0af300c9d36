"""A list of folds that does not grow with the square of the rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from heartjax.hints import Fold


class Folds:
    """(train, test) pairs of row positions, to index or to loop over.

    Training rows that are simply all other rows, in order, are made when they are asked for.
    Leave-one-out on 10,000 rows would otherwise hold 800 MB of them.

    Attributes:
        tests: The test rows of each fold.
    """

    def __init__(self, pairs: Iterable[Fold], rows: int):
        self.tests: list[np.ndarray] = []
        self._rows, self._trains = rows, list[np.ndarray | None]()
        for train, test in pairs:
            train.flags.writeable = test.flags.writeable = False
            self.tests.append(test)
            self._trains.append(None if np.array_equal(train, self._others(test)) else train)

    def __len__(self) -> int:
        return len(self.tests)

    def __getitem__(self, number: int) -> Fold:
        train, test = self._trains[number], self.tests[number]
        return self._others(test) if train is None else train, test

    def __iter__(self) -> Iterator[Fold]:
        return map(self.__getitem__, range(len(self)))

    def tested_in(self) -> np.ndarray | None:
        """Each row's fold, if each is tested once against all rows of the others, in order."""
        tested = np.concatenate(self.tests)
        once = np.array_equal(np.sort(tested), np.arange(self._rows))
        if not once or any(train is not None for train in self._trains):
            return None
        numbers = np.empty(self._rows, np.int32)
        numbers[tested] = np.repeat(np.arange(len(self)), list(map(len, self.tests)))
        return numbers

    def _others(self, test: np.ndarray) -> np.ndarray:
        return np.delete(np.arange(self._rows), test)
