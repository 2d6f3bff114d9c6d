"""Reaching a broker or a schema registry: client properties, TLS and OAuth."""
