"""One small reader for each format of term list. All give the same entries."""
