"""Weights by degree, side features and non-negative rows as docs/objectives.md has them, in float64 and dense."""

import numpy as np
from scipy.optimize import lsq_linear


def degrees(counts):
    return np.maximum(counts, 1) / counts[counts > 0].mean()


def confidences(values, alpha, user_power=0, item_power=0):
    """Of users x items, where 0 is an absent cell."""
    strengths, present = np.log2(1 + values), values != 0
    weighed = strengths * np.outer(degrees(present.sum(1)) ** -user_power, degrees(present.sum(0)) ** -item_power)
    return 1 + alpha * weighed * strengths.sum() / weighed.sum()


def feature_rows(tags, numbers, warm):
    """`tags` is 0 or 1 for each id and value."""
    weighed = tags * np.log(warm.sum() / np.maximum(tags[warm].sum(0), 1)) * tags[warm].any(0)
    lengths = np.linalg.norm(weighed, axis=1, keepdims=True)
    standard = (numbers - numbers[warm].mean(0)) / np.sqrt(numbers[warm].var(0).sum())
    return np.hstack([weighed / np.where(lengths > 0, lengths, 1), standard, np.ones((len(tags), 1))])


def prior_means(features, rows, counts, implicit, ridge):
    """`rows` has the factors, and then any bias."""
    weights = np.sign(counts) if implicit else np.sqrt(counts) / np.sqrt(counts[counts > 0]).mean()
    penalty = np.diag([ridge] * (features.shape[1] - 1) + [0])
    return features @ np.linalg.solve(features.T * weights @ features + penalty, features.T * weights @ rows)


def solve_row(fixed, weights, targets, ridges, prior, floors):
    """The least sum of weights (targets - fixed x)^2 and ridges (x - prior)^2, over x >= floors."""
    a = np.vstack([fixed * np.sqrt(weights)[:, None], np.diag(np.sqrt(ridges))])
    b = np.concatenate([targets * np.sqrt(weights), np.sqrt(ridges) * prior])
    x = lsq_linear(a, b, (floors, np.inf), method="bvls").x
    return x, ((a @ x - b) ** 2).sum()
