"""The patterns of a log, found line by line, with their exact counts and their templates."""
