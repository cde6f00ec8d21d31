"""Masked-language training, which adapts an encoder to raw text before any label is used."""
