"""OpenTelemetry's log requests, in Protobuf and in JSON."""
