"""Losses, the step, the loop, and the stages of a run."""
