"""The datasets of scikit-learn's make_classification and stratified split, without scikit-learn.

Importing and calling the library costs more than all the fits of a small study. These functions
consume the same random stream in the same order, and the tests hold them to equal output. Their
arrays have the dataset as the first axis.
"""

from collections.abc import Sequence

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from dgps import mersenne
from dgps.mersenne import Stream
from simulation_infrastructure.numerics import Floats, Ints
from simulation_infrastructure.numerics.compiling import exact_kernel, exact_step
from simulation_infrastructure.protocols import Split

Bytes = NDArray[np.uint8]

# With more informative features, scikit-learn picks the hypercube's corners by another method.
MOST_INFORMATIVE = 7


def make_and_split(
    seeds: Sequence[int],
    n_train: int,
    n_test: int,
    weights: Sequence[float],
    features: int,
    informative: int,
    clusters_per_class: int,
    class_sep: float,
    flip_y: float,
) -> Split:
    """Draw and split a dataset for each seed, exactly as scikit-learn does.

    There are no redundant or repeated features, no shift and no scale.
    """
    count, rows, clusters = len(seeds), n_train + n_test, 2 * clusters_per_class
    sizes = [int(rows * weight / clusters_per_class) for weight in weights] * clusters_per_class
    for spare in range(rows - sum(sizes)):
        sizes[spare % clusters] += 1
    cluster_of = np.arange(clusters, dtype=np.uint8).repeat(sizes)

    corners, columns = _ranges(count, 2**informative), _ranges(count, features)
    order, y = _ranges(count, rows), np.empty((count, rows), np.uint8)
    normals = np.empty((count, rows * features + rows * features % 2))
    uniforms = np.empty((count, clusters * informative**2 + rows))
    _draw(
        mersenne.new_stream(),
        np.array(seeds, np.int64),
        cluster_of,
        clusters < 2**informative,
        rows * informative,
        float(flip_y),
        (corners, normals, uniforms, order, columns, y),
    )
    distortions = 2 * uniforms[:, :-rows].reshape(count, clusters, informative, informative) - 1
    del uniforms

    # NumPy does this product, and not a kernel, so that it is rounded as in scikit-learn.
    X, first = normals[:, : rows * informative].reshape(count, rows, informative), 0
    for cluster, size in enumerate(sizes):
        X[:, first : first + size] = X[:, first : first + size] @ distortions[:, cluster]
        first += size
    bits = corners[:, :clusters, None] >> np.arange(informative - 1, -1, -1) & 1
    centres = np.where(bits, float(class_sep), -float(class_sep))

    picked = split_by_class(seeds, y, n_train)

    def part(first: int, size: int) -> tuple[Floats, Ints]:
        made = np.empty((count, size, features)), np.empty((count, size), np.int64)
        _gather(normals, centres, cluster_of, order, columns, y, picked, first, *made)
        return made

    (X_train, y_train), (X_test, y_test) = part(0, n_train), part(n_train, n_test)
    return X_train, X_test, y_train, y_test


def split_by_class(seeds: Sequence[int], y: Bytes, n_train: int) -> Ints:
    """Return the training rows of a stratified train_test_split, followed by its test rows.

    Unlike scikit-learn, this function accepts a class with one row or none.
    """
    picked, members = np.empty(y.shape, np.int64), np.empty(y.shape[1], np.int64)
    _split(mersenne.new_stream(), np.array(seeds, np.int64), y, int(n_train), members, picked)
    return picked


def _ranges(count: int, length: int) -> Ints:
    return np.arange(length, dtype=np.int64)[None].repeat(count, axis=0)


@exact_kernel
def _draw(
    stream: Stream,
    seeds: Ints,
    cluster_of: Bytes,
    picks_corners: bool,
    informative_cells: int,
    flip_y: float,
    drawn: tuple[Ints, Floats, Floats, Ints, Ints, Bytes],
) -> None:
    """Fill `drawn` with each dataset's random numbers, in the order of make_classification.

    `normals` holds the informative features and then the noise features. `uniforms` holds the
    numbers that distort the clusters, and then the numbers that decide which labels are flipped.
    """
    corners, normals, uniforms, order, columns, y = drawn
    rows, paired = y.shape[1], informative_cells + (informative_cells & 1)
    for dataset in range(len(seeds)):
        mersenne.seed(stream, seeds[dataset])
        if picks_corners:
            mersenne.shuffle(stream, corners[dataset])
        flips = uniforms[dataset, -rows:]
        mersenne.fill_normals(stream, normals[dataset, :paired])
        mersenne.fill_uniforms(stream, uniforms[dataset, :-rows])
        mersenne.fill_normals(stream, normals[dataset, paired:])
        mersenne.fill_uniforms(stream, flips)
        for i in range(rows):
            if flips[i] < flip_y:
                mersenne.make_words(stream, np.int64(1))
                flips[i] = stream[1][0] & 1
            else:
                flips[i] = cluster_of[i] & 1
        mersenne.shuffle(stream, order[dataset])
        mersenne.shuffle(stream, columns[dataset])
        for i in range(rows):
            y[dataset, i] = flips[uint64(order[dataset, i])]


@exact_kernel
def _split(
    stream: Stream, seeds: Ints, y: Bytes, n_train: int, members: Ints, picked: Ints
) -> None:
    rows = y.shape[1]
    for dataset in range(len(seeds)):
        mersenne.seed(stream, seeds[dataset])
        negatives = rows
        for i in range(rows):
            negatives -= y[dataset, i]
        next_negative, next_positive = np.int64(0), negatives
        for i in range(rows):
            label = np.int64(y[dataset, i])
            members[uint64(next_positive if label else next_negative)] = i
            next_negative, next_positive = next_negative + 1 - label, next_positive + label
        quota, tied_seats = _negatives_quota(negatives, rows, n_train)
        if tied_seats:
            mersenne.make_words(stream, np.int64(1))
            quota += stream[1][0] & 1 if tied_seats == 1 else 0
        # The library apportions the test rows too. That changes nothing but the random stream.
        if _negatives_quota(negatives - quota, rows - n_train, rows - n_train)[1]:
            mersenne.make_words(stream, np.int64(1))
        mersenne.shuffle(stream, members[:negatives])
        mersenne.shuffle(stream, members[negatives:])
        # The training positives change places with the test negatives.
        last_moved = negatives + n_train - quota
        for i in range(rows):
            moved = i + negatives - quota if i < n_train else i - n_train + quota
            picked[dataset, i] = members[uint64(moved if quota <= i < last_moved else i)]
        mersenne.shuffle(stream, picked[dataset, :n_train])
        mersenne.shuffle(stream, picked[dataset, n_train:])


@exact_step
def _negatives_quota(negatives: int, rows: int, seats: int) -> tuple[int, int]:
    """Share `seats` rows between the two classes, by the method of the largest remainder.

    Return the number for class 0, and the number of spare rows on which the remainders tie. The
    caller gives a single tied row to a class at random.
    """
    share, other_share = negatives / rows * seats, (rows - negatives) / rows * seats
    quota, other_quota = np.int64(share), np.int64(other_share)
    spare, lead = seats - quota - other_quota, (share - quota) - (other_share - other_quota)
    return int(quota + (spare + (lead > 0) > 1)), int(spare * (lead == 0))


@exact_kernel
def _gather(
    cells: Floats,
    centres: Floats,
    cluster_of: Bytes,
    order: Ints,
    columns: Ints,
    y: Bytes,
    picked: Ints,
    first: int,
    X_part: Floats,
    y_part: Ints,
) -> None:
    """Copy the picked rows from `first` on, applying the shuffles and adding the centres."""
    count, size, features = X_part.shape
    informative = centres.shape[2]
    noise, noise_start = features - informative, y.shape[1] * informative
    for dataset in range(count):
        for i in range(size):
            shuffled = uint64(picked[dataset, uint64(first + i)])
            y_part[dataset, i] = y[dataset, shuffled]
            row = order[dataset, shuffled]
            cluster = cluster_of[uint64(row)]
            for j in range(features):
                column = columns[dataset, j]
                if column < informative:
                    value = cells[dataset, uint64(row * informative + column)]
                    value += centres[dataset, cluster, uint64(column)]
                else:
                    value = cells[dataset, uint64(noise_start + row * noise + column - informative)]
                X_part[dataset, i, j] = value
