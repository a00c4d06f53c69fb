"""Verbs that train but do not convert."""
