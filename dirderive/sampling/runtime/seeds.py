"""First labels for entries that each have a row of observed numbers: the clusters of k-means."""

from typing import Any

import numpy as np

from dirderive.sampling.runtime.arithmetic import Numbers
from dirderive.sampling.runtime.data import Store

POINTS_PER_CLUSTER, LLOYD_ROUNDS = 200, 10


def clustered(store: Store, features: Numbers, is_allowed: Numbers, rng: Any) -> None:
    """Set the latent labels. They stay random if the entries differ in their values, or the features in their shape."""
    is_defined, is_latent = is_allowed.any(axis=-1), store.latent()
    values = np.flatnonzero(is_allowed.reshape(-1, is_allowed.shape[-1]).any(axis=0))
    is_alike = is_allowed.sum() == len(values) * is_defined.sum()
    if not is_alike or not is_latent.any() or features.shape[: is_defined.ndim] != is_defined.shape:
        return
    points = features[is_defined].reshape(is_defined.sum(), -1).astype(np.float64)
    points -= points.mean(axis=0)
    known = np.where(is_latent, -1, store.values - values[0])[is_defined]
    sample = points[rng.choice(len(points), min(len(points), POINTS_PER_CLUSTER * len(values)), replace=False)]
    fixed = {label: points[known == label].mean(axis=0) for label in np.unique(known[known >= 0])}
    centres = _spread_centres(sample, len(values), fixed, rng)
    for _ in range(0 if fixed else LLOYD_ROUNDS):
        members = (_nearest(sample, centres) == np.arange(len(values))[:, None]).astype(np.float64)
        sizes = members.sum(axis=1, keepdims=True)
        before, centres = centres, np.where(sizes > 0, members @ sample / np.maximum(sizes, 1), centres)
        if (before == centres).all():
            break
    store.values[is_latent] = values[_nearest(points, centres)][known < 0]


def _nearest(points: Numbers, centres: Numbers) -> Any:
    return (points @ centres.T - 0.5 * (centres**2).sum(axis=1)).argmax(axis=1)


def _spread_centres(points: Numbers, count: int, fixed: dict[int, Any], rng: Any) -> Any:
    """Greedy k-means++: of a few points drawn by their squared distance from the centres so far, take the best."""
    centres, lengths = np.zeros((count, points.shape[1])), (points**2).sum(axis=1)
    gaps = np.full(len(points), np.inf)
    for label in sorted(range(count), key=lambda label: label not in fixed):
        totals = np.cumsum(gaps if np.isfinite(gaps[0]) else np.ones(len(points)))
        drawn = np.minimum(np.searchsorted(totals, rng.random(8) * totals[-1]), len(points) - 1)
        trials = fixed[label][None] if label in fixed else points[drawn]
        distances = np.clip(lengths - 2 * trials @ points.T + (trials**2).sum(axis=1, keepdims=True), 0, gaps)
        best = distances.sum(axis=1).argmin()
        centres[label], gaps = trials[best], distances[best]
    return centres
