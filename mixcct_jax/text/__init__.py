"""Sentences, tags, files, dictionaries and scores. Nothing here imports JAX."""
