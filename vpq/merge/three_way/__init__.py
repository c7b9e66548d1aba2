"""Merging an edit with what upstream did to the same lines since the base."""
