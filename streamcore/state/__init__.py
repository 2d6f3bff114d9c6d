"""Everything that a summary is, as one immutable value."""
