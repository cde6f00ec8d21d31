"""Named-entity taggers from a few labels, a term list and raw text."""
