"""The paper's PBM: a causal language model that answers each step with + or -."""
