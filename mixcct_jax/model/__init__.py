"""The network, its weight files, and the devices that run it.

Shapes: R rows, T pieces in a row, D hidden units, H attention heads, C classes.
"""
