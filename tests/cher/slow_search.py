"""The description-length search as one would first write it: refit every candidate at every step."""

import numpy as np

SHARED, INSIDE, OUTSIDE = 0, 1, 2


class SlowSearch:
    def __init__(self, x, y, weights, sides, feature_bits, split_bits, carriers, min_side, min_carriers):
        used = (weights > 0) & ~np.isnan(y)
        self.root = np.sqrt(weights[used].astype(float))
        self.x, self.y, self.sides = x[used].astype(float), y[used] * self.root, sides[:, used]
        self.n = int(weights[used].sum())
        self.carriers = {feature: states[used] for feature, states in carriers.items()}
        self.feature_bits, self.split_bits = feature_bits.astype(float), split_bits
        self.min_side, self.min_carriers = min_side, min_carriers

    def acts(self, kind, split):
        return np.ones(len(self.y), bool) if kind == SHARED else self.sides[split] == (kind == INSIDE)

    def matrix(self, terms, split):
        columns = [self.x[:, feature] * self.acts(kind, split) * self.root for feature, kind in terms]
        return np.array(columns).reshape(len(terms), len(self.y)).T

    def regress(self, terms, split, target):
        matrix = self.matrix(terms, split)
        coefficients = np.linalg.lstsq(matrix, target)[0]
        return coefficients, np.sum((target - matrix @ coefficients) ** 2)

    def bits(self, terms, split):
        sided = sum(kind != SHARED for _, kind in terms)
        price = sum(self.feature_bits[feature] for feature, _ in terms) + sided
        price += self.split_bits[split] if sided else 0
        return self.n / 2 * np.log2(self.regress(terms, split, self.y)[1] / self.n) + price

    def allowed(self, term, terms, split):
        feature, kind = term
        acts = self.acts(kind, split)
        if kind != SHARED and min(acts.sum(), (~acts).sum()) < self.min_side:
            return False
        if feature in self.carriers:
            states = self.carriers[feature][acts]
            if min((states == 1).sum(), (states == 2).sum()) < self.min_carriers:
                return False
        column = self.matrix([term], split)[:, 0]
        squares = column @ column
        if squares < max(1e-6, 1e-3 * np.sum((self.x[:, feature] * self.root) ** 2)):
            return False
        return self.regress(terms, split, column)[1] >= squares / 2

    def cheapest(self, current, options, split):
        best, best_bits = current, self.bits(current, split)
        for option in options:
            if (bits := self.bits(option, split)) < best_bits - 1e-9:
                best, best_bits = option, bits
        return best

    def greedy(self, split):
        features = range(self.x.shape[1])
        candidates = [(feature, SHARED) for feature in features]
        if split is not None:
            candidates += [(feature, kind) for feature in features for kind in (INSIDE, OUTSIDE)]
        terms = []
        while len(terms) < self.n // 5:
            additions = [[*terms, term] for term in candidates if self.allowed(term, terms, split)]
            previous, terms = terms, self.cheapest(terms, additions, split)
            if terms == previous:
                break
            while terms != previous:
                removals = [[term for term in terms if term != dropped] for dropped in terms]
                previous, terms = terms, self.cheapest(terms, removals, split)
        return terms

    def run(self):
        """The bits, split, and terms with their coefficients, of the cheapest search."""
        ends = []
        for split in [None, *range(len(self.sides))]:
            terms = self.greedy(split)
            used = split if any(kind != SHARED for _, kind in terms) else -1
            coefficients = self.regress(terms, split, self.y)[0]
            ends.append((self.bits(terms, split), used, dict(zip(terms, coefficients, strict=True))))
        return min(ends, key=lambda end: (round(end[0], 6), end[1]))
