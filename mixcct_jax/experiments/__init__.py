"""Sweeps, their records, and the tables and figures that compare them."""
