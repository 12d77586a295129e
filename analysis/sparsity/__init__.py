"""`doxa sparsity`: the few weights that ToM text is sensitive to, and what perturbing them does."""
