"""Sources, sinks and decoders. They reach streamcore only through entry points."""
