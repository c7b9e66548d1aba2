"""Carrying a series elsewhere: to other releases, and to and from git commits."""
