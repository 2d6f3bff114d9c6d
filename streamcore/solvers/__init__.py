"""Centres for weighted points, with a file for each published algorithm."""
