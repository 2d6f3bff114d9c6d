"""Objects on S3 as a source and a sink, and Delta tables there or on a disk."""
