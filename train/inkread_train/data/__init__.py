"""Sets of single digits, whatever file they come in. `sources.load` is the way in."""
