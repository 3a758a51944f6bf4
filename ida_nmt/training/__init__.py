"""The training loop, batching, Fisher information and EWC."""
