"""Answers as users hold them: clusters with their ids, events and descriptions, and coresets."""
