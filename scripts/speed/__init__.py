"""Whole vpq commands timed beside their peers, in the same run."""
