"""The clusters of an answer as a hierarchy."""
