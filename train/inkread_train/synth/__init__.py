"""Seeded synthetic handwriting: shapes -> text -> writing -> paper -> camera -> samples."""
