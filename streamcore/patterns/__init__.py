"""The patterns of a log, found line by line, and their exact counts."""
