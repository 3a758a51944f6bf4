"""Metrics, significance, and choosing a model within a forgetting budget."""
