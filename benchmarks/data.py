"""Seeded inputs that the cases share."""

import numpy as np


def generator():
    return np.random.default_rng(0)


def scored(rows, positive=0.1):
    """int64 labels and float64 probabilities of a model with an AUC near 0.85."""
    rng = generator()
    truth = (rng.random(rows) < positive).astype(np.int64)
    return truth, 1 / (1 + np.exp(1 - 1.5 * truth - rng.normal(size=rows)))


def classified(rows, classes=2):
    """int64 labels, and predictions of which about four in five are right."""
    rng = generator()
    truth = rng.integers(classes, size=rows)
    return truth, np.where(rng.random(rows) < 0.75, truth, rng.integers(classes, size=rows))


def class_probabilities(rows, classes):
    rng = generator()
    truth, logits = rng.integers(classes, size=rows), rng.normal(size=(rows, classes))
    logits[np.arange(rows), truth] += 1.5
    odds = np.exp(logits)
    return truth, odds / odds.sum(axis=1, keepdims=True)


def quantities(rows):
    rng = generator()
    truth = rng.normal(50, 10, rows)
    return truth, truth + rng.normal(size=rows)
