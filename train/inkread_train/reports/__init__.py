"""Self-contained HTML reports, and the figures that they share."""
