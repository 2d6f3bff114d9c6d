"""Weighted samples that stand for a stream: the tree and the timeline that keep them bounded."""
