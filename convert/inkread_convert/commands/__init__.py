"""Verbs that convert or score models."""
