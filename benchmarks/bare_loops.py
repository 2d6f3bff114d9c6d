"""The least that a program can do with the topic `events`.

Their processes are timed whole, so this file imports no client that a loop does not use.
"""

import time

import msgspec

PARTITIONS = 4


def drain_rate(address, client, count):
    """Messages decoded a second, from the first request to the last message."""
    decode, seen = msgspec.json.Decoder().decode, 0
    consumer = _confluent_consumer(address) if client == "confluent" else _python_consumer(address)
    begun = time.perf_counter()
    while seen < count:
        if client == "confluent":
            for message in (polled := consumer.consume(10_000, 0.05)):
                decode(message.value())
        else:
            for message in (
                polled := [record for run in consumer.poll(200).values() for record in run]
            ):
                decode(message.value)
        seen += len(polled)
    seconds = time.perf_counter() - begun
    consumer.close()
    return seen / seconds


def copy(address, target, count):
    from confluent_kafka import Producer

    consumer, seen = _confluent_consumer(address), 0
    producer = Producer({"bootstrap.servers": address, "linger.ms": 20, "enable.idempotence": True})
    while seen < count:
        for message in (polled := consumer.consume(10_000, 0.05)):
            while True:
                try:
                    producer.produce(
                        target, message.value(), message.key(), headers=message.headers()
                    )
                    break
                except BufferError:
                    producer.poll(0.01)
        producer.poll(0)
        seen += len(polled)
    producer.flush()


def _confluent_consumer(address):
    from confluent_kafka import Consumer, TopicPartition

    consumer = Consumer(
        {
            "bootstrap.servers": address,
            "group.id": "bare",
            "fetch.queue.backoff.ms": 10,
            "enable.auto.commit": False,
        }
    )
    consumer.assign([TopicPartition("events", partition, 0) for partition in range(PARTITIONS)])
    return consumer


def _python_consumer(address):
    from kafka import KafkaConsumer, TopicPartition

    consumer = KafkaConsumer(
        bootstrap_servers=address, auto_offset_reset="earliest", max_poll_records=20_000
    )
    consumer.assign([TopicPartition("events", partition) for partition in range(PARTITIONS)])
    return consumer
