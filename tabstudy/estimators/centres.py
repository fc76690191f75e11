"""Choose kernel centres that follow the training rows' distribution without storing any row.

References:
    Domingo-Ferrer and Mateo-Sanz (2002). Practical data-oriented microaggregation for statistical
        disclosure control. IEEE Transactions on Knowledge and Data Engineering 14(1).
"""

import numpy as np

CLUSTER_SIZE = 5  # a saved model stores no statistic of fewer rows


def choose_centres(points: np.ndarray, max_count: int, random: np.random.Generator) -> np.ndarray:
    """Return up to `max_count` centres for `points`, which has shape (rows, columns).

    The centres are means of disjoint clusters of CLUSTER_SIZE distinct points
    (microaggregation). A small table has too few clusters, so the remaining centres are drawn
    from normal distributions around the means, with each column's pooled within-cluster variance.
    They depend on the points only through those means and variances:

        centre = cluster_mean + sqrt(pooled_variance) * z,    z ~ N(0, I)
    """
    distinct = points[np.sort(np.unique(points, axis=0, return_index=True)[1])]
    if len(distinct) < CLUSTER_SIZE:
        clusters = points[None]
    else:
        clusters = distinct[_cluster_neighbours(distinct, max_count)]
    means, deviations = clusters.mean(axis=1), np.sqrt(clusters.var(axis=1).mean(axis=0))
    sources = np.arange(min(max_count, len(distinct)) - len(means)) % len(means)
    noise = random.standard_normal((len(sources), points.shape[1]))
    return np.vstack([means, means[sources] + deviations * noise])


def _cluster_neighbours(points: np.ndarray, max_count: int) -> np.ndarray:
    """Return the indices of disjoint clusters, with shape (clusters, CLUSTER_SIZE).

    Each cluster is the first unassigned point and its nearest unassigned neighbours.
    """
    squared_norms = (points**2).sum(axis=1)  # inf marks an assigned point
    clusters = np.empty((min(max_count, len(points) // CLUSTER_SIZE), CLUSTER_SIZE), int)
    for cluster in clusters:
        first = points[np.isfinite(squared_norms).argmax()]
        distances = squared_norms - 2 * (points @ first)  # squared, less a constant
        cluster[:] = np.argsort(distances, kind="stable")[:CLUSTER_SIZE]
        squared_norms[cluster] = np.inf
    return clusters
