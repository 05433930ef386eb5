"""Runs a fused function and a Gram matrix over the row blocks of a Dask array, on two worker processes.

The function travels to the workers as a pickle, and each block's product comes back as one.
"""

import dask
import dask.array as da
import libmat as mat
import numpy as np
from distributed import Client, LocalCluster


@mat.fuse
def unit_rows(x):
    centred = x - x.mean(axis=1)
    return centred / centred.norm(axis=1)


def block_gram(block, function):
    x = function(mat.asarray(block, device="auto"))
    return (x.T @ x).to("cpu")


def gram(array, function):
    """`y.T @ y` for `y = function(array)`, where the function works row by row."""
    blocks = array.rechunk({1: -1}).to_delayed().ravel()
    return dask.delayed(sum)([dask.delayed(block_gram)(block, function) for block in blocks])


def main():
    array = da.random.default_rng(0).normal(size=(8000, 32), chunks=(1000, 32))
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        result, values = dask.compute(gram(array, unit_rows), array)

    centred = values - values.mean(axis=1, keepdims=True)
    y = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    print(f"a {result.shape[0]}x{result.shape[1]} Gram matrix from {array.numblocks[0]} blocks")
    print(f"largest difference from NumPy: {abs(result - y.T @ y).max():.1e}")


if __name__ == "__main__":
    main()
