"""From words to fixed-shape arrays and back, in NumPy. Nothing here imports JAX.

Shapes: R rows, T pieces in a row, W words, C classes. A piece is a sub-word token.
"""
