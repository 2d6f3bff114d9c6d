"""From a path or a pipe to its bytes, unpacked and in UTF-8."""
