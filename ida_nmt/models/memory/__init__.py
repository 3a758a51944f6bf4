"""RNNs with progressive memory banks (Asghar et al. 2020)."""
