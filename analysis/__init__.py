"""Data sets, run folders and the analyses."""

# Not lazy: `bench`, `sparsity`, `rsa` and `gelp` are folders too, and Python binds a folder's name here when it is
# first imported. `api` imports all four, so the functions are bound last and stay.
from doxa.analysis.api import bench, gelp, gelp_grid, rsa, sparsity

__all__ = ["bench", "gelp", "gelp_grid", "rsa", "sparsity"]
