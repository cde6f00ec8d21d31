"""Which sentences to label next: the policies, real suggestions, and the simulated loop."""
