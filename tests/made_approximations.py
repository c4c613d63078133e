"""Block SVD and the SVD of YCbCr, written with loops and NumPy's SVD as a student would."""

import numpy as np

YCBCR = np.array([[0.299, 0.587, 0.114], [-0.299, -0.587, 0.886], [0.701, -0.587, -0.114]]) / [[1], [1.772], [1.402]]


def matrices(pixels, rank, block=None, chroma_rank=None):
    """Each matrix with its place and its rank."""
    planes = pixels @ YCBCR.T if chroma_rank else np.atleast_3d(pixels).astype(float)
    side = block or max(pixels.shape[:2])
    for channel in range(planes.shape[2]):
        for top in range(0, planes.shape[0], side):
            for left in range(0, planes.shape[1], side):
                place = np.s_[top : top + side, left : left + side, channel]
                yield (
                    place,
                    planes[place],
                    min(chroma_rank if channel and chroma_rank else rank, rank, *planes[place].shape),
                )


def unrounded(pixels, rank, **variant):
    result = np.empty(np.atleast_3d(pixels).shape)
    for place, matrix, k in matrices(pixels, rank, **variant):
        u, s, vt = np.linalg.svd(matrix)
        result[place] = u[:, :k] @ np.diag(s[:k]) @ vt[:k]
    return (result @ np.linalg.inv(YCBCR).T if variant.get("chroma_rank") else result).reshape(pixels.shape)


def rounded(pixels, rank, **variant):
    return np.rint(unrounded(pixels, rank, **variant)).clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype)
