"""The rivals as their authors wrote them: one individual at a time, in float64.

`as_peer=True` adds the peer's departures, to show that they account for its results.
"""

import numpy as np

from bench.rivals_tasks import POPULATION, width_of


class Run:
    """A first population, and the best of all that is scored."""

    def __init__(self, task, seed):
        self.task, self.rng = task, np.random.default_rng([1, seed])
        self.best, self.least, self.spent = None, np.inf, 0
        self.x = np.array([self.anywhere() for _ in range(POPULATION)])
        self.f = np.array([self.score(each) for each in self.x])

    def U(self):
        return self.rng.random(self.task.dimensions)

    def anywhere(self):
        return self.task.low + (self.task.high - self.task.low) * self.U()

    def clip(self, y):
        return np.clip(y, self.task.low, self.task.high)

    def score(self, y):
        fitness = self.task.fitness(y)
        self.spent += 1
        if fitness < self.least:
            self.best, self.least = y.copy(), fitness
        return fitness

    def move(self, i, y, greedy=False):
        y = self.clip(y)
        fitness = self.score(y)
        if fitness < self.f[i] or not greedy:
            self.x[i], self.f[i] = y, fitness

    def keep_fittest(self, count=POPULATION):
        order = np.argsort(self.f, kind="stable")[:count]
        self.x, self.f = self.x[order], self.f[order]

    def schedule(self, first, as_peer):
        """t / T. The authors count the first population as an iteration, and mealpy does not."""
        steps = np.arange(self.task.generations)
        return (steps + 1) / len(steps) if as_peer else (steps + first) / (len(steps) + 1)


def ssa(run, as_peer):
    """mealpy sorts the chain by fitness, and takes only moves that improve."""
    for time in run.schedule(2, as_peer):
        if as_peer:
            run.keep_fittest()
        food, chain = run.best, run.x if as_peer else run.x.copy()
        for i in range(POPULATION):
            step = 2 * np.exp(-((4 * time) ** 2)) * run.anywhere()
            lead = food + np.where(run.U() < 0.5, step, -step)
            y = lead if i < POPULATION / 2 else (chain[i] + chain[i - 1]) / 2
            run.move(i, y, greedy=as_peer)
            if not as_peer:
                chain[i] = y


def sca(run, as_peer):
    """mealpy redraws a coordinate that leaves its bounds, and takes only moves that improve."""
    for time in run.schedule(2, as_peer):
        goal = run.best
        for i, x in enumerate(run.x):
            angle = 2 * np.pi * run.U()
            wave = np.where(run.U() < 0.5, np.sin(angle), np.cos(angle))
            y = x + 2 * (1 - time) * wave * np.abs(2 * run.U() * goal - x)
            if as_peer:
                y = np.where(y == run.clip(y), y, run.anywhere())
            run.move(i, y, greedy=as_peer)


def sma(run, as_peer):
    """mealpy restarts off the diagonal, weighs from the best so far, and draws distinct others."""
    columns = np.arange(run.task.dimensions)
    for time in run.schedule(1, as_peer):
        if as_peer:
            run.keep_fittest()
        goal, least, f = run.best, run.least, run.f.copy()
        gaps = f - (least if as_peer else f.min())
        signs = np.where(f.argsort().argsort() < POPULATION / 2 + as_peer, 1, -1)
        smells = signs * np.log10(1 + gaps / (gaps.max() + 1e-300))
        moved = run.x if as_peer else run.x.copy()
        for i in range(POPULATION):
            a, b = run.rng.integers(POPULATION, size=(2, len(columns)))
            if as_peer:
                others = np.delete(np.arange(POPULATION), i)
                a, b = run.rng.permuted(np.tile(others, (len(columns), 1)), axis=1).T[:2]
            pull = (1 + run.U() * smells[i]) * moved[a, columns] - moved[b, columns]
            approach = goal + np.arctanh(1 - time) * (2 * run.U() - 1) * pull
            shrink = (1 - time) * (2 * run.U() - 1) * moved[i]
            moved[i] = np.where(run.U() < np.tanh(f[i] - least), approach, shrink)
            if run.rng.random() < 0.03:
                moved[i] = run.anywhere() if as_peer else run.anywhere()[0]
            run.move(i, moved[i])


def eo(run, as_peer):
    """mealpy's pool is the population's best four, and it takes no move that ties."""
    pool, marks = np.zeros((4, run.task.dimensions)), np.full(4, np.inf)
    scored = list(zip(run.x.copy(), run.f, strict=True))
    for time in run.schedule(0, as_peer):
        for y, fitness in scored:
            for place in range(4):
                if (fitness > marks[:place]).all() and fitness < marks[place]:
                    pool[place], marks[place] = y, fitness
        if as_peer:
            pool = run.x[np.argsort(run.f)[:4]]
        members, scored = [*pool, pool.mean(axis=0)], []
        for i, x in enumerate(run.x):
            e, rate = members[run.rng.integers(5)], run.U()
            F = 2 * np.sign(run.U() - 0.5) * (np.exp(-rate * (1 - time) ** time) - 1)
            G = 0.5 * run.rng.random() * (run.rng.random() >= 0.5) * (e - rate * x) * F
            y = run.clip(e + (x - e) * F + G / rate * (1 - F))
            scored.append((y, fitness := run.score(y)))
            if fitness < run.f[i] or (fitness == run.f[i] and not as_peer):
                run.x[i], run.f[i] = y, fitness


def lshade(run, as_peer):
    """mealpy never shrinks the population, archives the winners, clips, and remembers 20 means."""
    rng, budget = run.rng, POPULATION * (run.task.generations + 1)
    history, slot, archive = np.full((POPULATION if as_peer else 5, 2), 0.5), 0, []
    planned = POPULATION
    while run.spent < budget:
        size, successes = len(run.x), []
        x, f, everyone = run.x.copy(), run.f.copy(), [*run.x.copy(), *archive]
        room = size if as_peer else round(1.4 * size)
        for i in range(min(size, budget - run.spent)):
            mean_F, mean_CR = history[rng.integers(len(history))]
            CR, F = np.clip(rng.normal(mean_CR, 0.1), 0, 1), 0
            while F <= 0:
                F = min(mean_F + 0.1 * rng.standard_cauchy(), 1)
            elite = np.ceil(planned * rng.uniform(0.15, 0.2)) if as_peer else max(2, 0.11 * size)
            j = k = i
            while len({i, j, k}) < 3:
                j, k = rng.integers(size), rng.integers(len(everyone))
            y = x[i] + F * (x[f.argsort()[rng.integers(round(elite))]] - x[i] + x[j] - everyone[k])
            y = run.clip(y) if as_peer else np.where(y == run.clip(y), y, (x[i] + run.clip(y)) / 2)
            forced = np.arange(len(y)) == rng.integers(len(y))
            y = np.where(forced | (run.U() < CR), y, x[i])
            fitness = run.score(y)
            if fitness < f[i] or (fitness == f[i] and not as_peer):
                run.x[i], run.f[i] = y, fitness
            if fitness < f[i]:
                successes.append((f[i] - fitness, F, CR))
                place = len(archive) if len(archive) < room else rng.integers(room)
                archive[place : place + 1] = [y if as_peer else x[i]]
        if successes:
            gain, F, CR = np.transpose(successes)
            lehmer = gain @ CR**2 / (gain @ CR) if CR.any() else -1
            history[slot] = gain @ F**2 / (gain @ F), gain @ CR / gain.sum() if as_peer else lehmer
            slot = (slot + 1) % (planned if as_peer else len(history))
        planned = round(POPULATION - (POPULATION - 4) * run.spent / budget)
        if not as_peer:
            run.keep_fittest(planned)
            del archive[round(1.4 * planned) :]


def least_fitness(name, task, seed, as_peer):
    run = Run(task, seed)
    {"ssa": ssa, "sca": sca, "sma": sma, "eo": eo, "lshade": lshade}[name](run, as_peer)
    return run.least


def sffs(table, as_peer):
    """Return the code of the best subset of each size, and how many subsets were scored.

    mlxtend drops a feature only if that beats the larger subset too, and never the newest one.
    """
    features = [1 << feature for feature in range(width_of(table))]
    subset, bests, scored = 0, {}, 0

    def best_change(changes):
        nonlocal scored
        scored += len(changes)
        found = min((subset ^ feature for feature in changes), key=table.__getitem__)
        record = found.bit_count() not in bests or table[found] < table[bests[found.bit_count()]]
        return found, record

    while subset != sum(features):
        found, record = best_change([each for each in features if not each & subset])
        subset, newest = found, found ^ subset
        if record:
            bests[subset.bit_count()] = subset
        while subset.bit_count() > 2:
            found, record = best_change([each for each in features if each & subset & ~newest])
            if not record or (as_peer and table[found] >= table[subset]):
                break
            subset = bests[found.bit_count()] = found
            newest = newest if as_peer else 0
    return [bests[size + 1] for size in range(len(features))], scored
