"""From a patch's integers to its coefficients."""

import numpy as np

from .lapping import lengths


def coefficients(patches, settings):
    """K, as planes × h × w, for each of one tile's patches in turn."""
    bottom, right, end = {}, {}, {}
    for patch in patches:
        K = without_means(patch, settings)
        root = np.sqrt(patch.h * patch.w)
        down, across = 1.45 * K[:, 1, 0], 1.45 * K[:, 0, 1]
        predictions = [root * bottom[x] - down for x in patch.columns if patch.y > 0]
        predictions += [root * right[y] - across for y in patch.rows if end.get(y) == patch.x]
        mean = np.array(patch.residual[: len(K)]) * patch.factor * settings.step * settings.mean_ratio / 16
        if predictions:
            mean += np.mean(predictions, axis=0)
        K[:, 0, 0] = mean
        bottom.update(dict.fromkeys(patch.columns, (mean - down) / root))
        right.update(dict.fromkeys(patch.rows, (mean - across) / root))
        end.update(dict.fromkeys(patch.rows, patch.columns[-1] + 1))
        yield K


def without_means(patch, settings):
    h, w = patch.h, patch.w
    i, j = np.indices((h, w))
    length = np.outer(lengths(h, settings.lapped), lengths(w, settings.lapped))
    K = np.zeros((len(settings.tilts), h, w))
    for p, tilt in enumerate(settings.tilts):
        for place, level in patch.levels[p].items():
            K[p][place] = level
        K[p] *= patch.factor * settings.step * (1 + tilt / 16 * np.hypot(i / h, j / w)) / length
        if p > 0:
            K[p] += patch.chroma_from_luma[p] / 16 * K[0]
    return K
