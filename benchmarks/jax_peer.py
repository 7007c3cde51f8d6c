"""The fastest peer known: the Gaussian study by hand in JAX, under jit and vmap, in float64.

`python jax_peer.py REPLICATES` prints JSON: each algorithm's mean recall, GM and ILoss, and the CPU
seconds of a replicate, without compiling. It needs JAX, and nothing of imbsim.
"""

import json
import statistics
import sys
import time

import jax
import jax.numpy as jnp
from jax.scipy.special import entr

jax.config.update("jax_enable_x64", True)
TRAIN, TEST, PREVALENCE, NEIGHBOURS, BATCH = 600, 200, 0.1, 5, 50
SHIFT = statistics.NormalDist().inv_cdf(0.85)
# Shapes are fixed under jit. This is five standard deviations above the expected number.
MOST_POSITIVES = 96
# The centre of each rule's first grid, and its greatest strength.
SEARCHES = {"TIR": (1.0, 2), "TPlugIn": (1.0, 0.9999), "RMT": (100.0, 200)}


def fit(X, y, weights, start, steps):
    ridge = jnp.array([1.0, 1.0, 0.0])

    def newton(_, beta):
        p = jax.nn.sigmoid(X @ beta)
        hessian = (X.T * (weights * p * (1 - p))) @ X + jnp.diag(ridge)
        return beta + jnp.linalg.solve(hessian, X.T @ (weights * (y - p)) - ridge * beta)

    return jax.lax.fori_loop(0, steps, newton, start)


def recalls(called, y):
    return (~called * (1 - y)).sum(1) / (1 - y).sum(), (called * y).sum(1) / y.sum()


def tuned(rule, train, y, test):
    """The test posteriors, after three passes of Algorithm 1 on the training ones."""
    f1 = y.mean()
    f0 = 1 - f1

    def weights(a):
        return (1 - a + a / f0, 1 - a + a / f1) if rule == "TIR" else (a, f0 / f1)

    a, limit = SEARCHES[rule]
    reach = a
    for _ in range(3):
        grid = jnp.clip(a + reach / 10 * jnp.arange(-10, 11), 0, limit)
        w0, w1 = weights(grid)
        cut = 0.5 - grid * (f0 - f1) / (2 * (1 - grid)) if rule == "TPlugIn" else w0 / (w0 + w1)
        t0, t1 = recalls(train > cut[:, None], y)
        a, reach = grid[jnp.argmax(jnp.sqrt(t0 * t1) - abs(t0 - t1) / 2)], reach / 10
    if rule == "TPlugIn":
        return (1 - a) * test + a * f0
    w0, w1 = weights(a)
    return w1 * test / (w1 * test + w0 * (1 - test))


def smote(key, X, y):
    """Return the rows, labels and weights after SMOTE. Surplus new rows get a weight of 0."""
    positives = y.sum()
    points, rank = X[jnp.nonzero(y, size=MOST_POSITIVES)[0]], jnp.arange(MOST_POSITIVES)
    distances = ((points[:, None, :2] - points[:, :2]) ** 2).sum(-1)
    distances = jnp.where((rank >= positives) | (rank == rank[:, None]), jnp.inf, distances)
    near = jax.lax.top_k(-distances.astype("float32"), NEIGHBOURS)[1]
    u = jax.random.uniform(key, (3, TRAIN))
    start = (u[0] * jnp.minimum(positives, MOST_POSITIVES)).astype(int)
    end = near[start, (u[1] * NEIGHBOURS).astype(int)]
    new = points[start] + u[2][:, None] * (points[end] - points[start])
    weights = jnp.concatenate([jnp.ones(TRAIN), jnp.arange(TRAIN) < TRAIN - 2 * positives])
    return jnp.vstack([X, new]), jnp.concatenate([y, jnp.ones(TRAIN)]), weights


def replicate(seed):
    keys, rows = jax.random.split(jax.random.key(seed), 3), TRAIN + TEST
    y = (jax.random.uniform(keys[0], (rows,)) < PREVALENCE) * 1.0
    X = jax.random.normal(keys[1], (rows, 2)) + SHIFT * y[:, None]
    X = jnp.column_stack([X, jnp.ones(rows)])
    X, X_test, y, y_test = X[:TRAIN], X[TRAIN:], y[:TRAIN], y[TRAIN:]

    share = y.mean()
    prior = jnp.array([0, 0, jnp.log(share / (1 - share))])
    base = fit(X, y, 1.0, prior, 6)
    weighted = fit(X, y, 0.5 / jnp.where(y > 0, share, 1 - share), base - prior, 3)
    resampled = fit(*smote(keys[2], X, y), weighted, 3)
    fitted = [jax.nn.sigmoid(X_test @ beta) for beta in (base, resampled, weighted)]
    p = jnp.stack(fitted + [tuned(r, jax.nn.sigmoid(X @ base), y, fitted[0]) for r in SEARCHES])

    called, bits = p > 0.5, (entr(p) + entr(1 - p)) / jnp.log(2)
    t0, t1 = recalls(called, y_test)
    iloss = ((called[0] == y_test) * (bits - bits[0])).mean(1)
    return jnp.stack([t1, jnp.sqrt(t0 * t1), iloss], 1)


def main(count: int) -> None:
    batch = jax.jit(jax.vmap(replicate))
    batch(jnp.arange(BATCH)).block_until_ready()
    times = []
    for _ in range(3):
        started = time.process_time()
        batches = jax.block_until_ready(
            [batch(jnp.arange(BATCH) + first) for first in range(0, count, BATCH)]
        )
        times.append((time.process_time() - started) / (len(batches) * BATCH))
    means = jnp.nanmean(jnp.concatenate(batches), 0)
    print(json.dumps({"means": means.tolist(), "seconds": statistics.median(times)}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
