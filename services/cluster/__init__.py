"""The services as separate processes, on PostgreSQL, Kafka, S3, Triton and Redis."""
