"""Apache Kafka as a source and a sink, on kafka-python or confluent-kafka."""
