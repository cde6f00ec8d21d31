"""Finds faults in the data before training does. It needs no JAX."""
