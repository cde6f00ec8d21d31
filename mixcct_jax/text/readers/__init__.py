"""One small reader for each format. All give `Sentence`s, and `choose` picks among them."""
