"""SeqMix (Zhang et al. 2020): new labelled sentences, mixed from pairs of given ones."""
