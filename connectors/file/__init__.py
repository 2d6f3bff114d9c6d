"""Files, globs and standard input as a source, and files as a sink."""
