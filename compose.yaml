# The whole cluster on one machine, for development: `docker compose up --build`. Its passwords are no secret, so only
# the gateway is published, and only on loopback. MODELS chooses what is served, as in `MODELS=en docker compose up`.
name: voxlane

x-environment: &environment
  VOXLANE_DATABASE_URL: postgresql://voxlane:for-development@postgresql:5432/voxlane
  VOXLANE_REDIS_URL: redis://redis:6379/0
  VOXLANE_KAFKA_SERVERS: kafka:9092
  VOXLANE_KAFKA_PARTITIONS: "4"
  VOXLANE_TRITON_ADDRESS: triton:8001
  VOXLANE_S3_BUCKET: voxlane
  VOXLANE_S3_ENDPOINT: http://s3:8333
  VOXLANE_S3_ADDRESSING: path
  VOXLANE_ADMIN_KEY: ${VOXLANE_ADMIN_KEY:-the-admin-key-for-development}
  AWS_ACCESS_KEY_ID: voxlane
  AWS_SECRET_ACCESS_KEY: for-development
  AWS_DEFAULT_REGION: us-east-1

# Each service builds the same image, from one cache.
x-voxlane: &voxlane
  build: {context: ., dockerfile: docker/services.Dockerfile}
  environment: *environment

x-service: &service
  <<: *voxlane
  restart: on-failure
  stop_grace_period: 60s
  depends_on:
    setup: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    start_period: 2m

services:
  postgresql:
    image: postgres:17
    command: [-c, max_connections=300]
    environment: {POSTGRES_USER: voxlane, POSTGRES_PASSWORD: for-development}
    volumes: [postgresql:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, voxlane], interval: 2s, retries: 60}
  redis:
    image: redis:7.4
    command: [redis-server, --save, ""]
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      retries: 30
  s3:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed, -logtostderr, server]
    command:
      [-dir=/data, -ip=127.0.0.1, -master.telemetry=false, -master.volumeSizeLimitMB=256, -volume.max=0,
       -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment: {AWS_ACCESS_KEY_ID: voxlane, AWS_SECRET_ACCESS_KEY: for-development}
    volumes: [s3:/data]
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"], interval: 2s, retries: 60}

  setup:
    <<: *voxlane
    entrypoint: [sh, -ec]
    command:
      - |
        for step in migrate bucket topics; do voxlane cluster $$step; done
        voxlane model publish ${MODELS:-zh}
    volumes: [imported:/data]
    depends_on:
      postgresql: {condition: service_healthy}
      kafka: {condition: service_healthy}
      s3: {condition: service_healthy}
      redis: {condition: service_started}
  repository:
    <<: *service
    command: [cluster, repository, /data/repository, --follow, --instances, "2"]
    volumes: [repository:/data]
    healthcheck: {test: [CMD, test, -d, /data/repository], interval: 2s, retries: 60}
  triton:
    build: {context: ., dockerfile: docker/triton.Dockerfile}
    command:
      [--model-repository=/data/repository, --model-control-mode=poll, --repository-poll-secs=5,
       --disable-auto-complete-config, --allow-metrics=false]
    restart: on-failure
    shm_size: 256m
    volumes: ["repository:/data:ro"]
    depends_on:
      repository: {condition: service_healthy}

  gateway:
    <<: *service
    command: [run, gateway, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
  scheduler: {<<: *service, command: [run, scheduler]}
  vad: {<<: *service, command: [run, vad]}
  acoustic: {<<: *service, command: [run, acoustic]}
  decoder: {<<: *service, command: [run, decoder]}
  punct: {<<: *service, command: [run, punct]}
  chores: {<<: *service, command: [run, chores]}
  live:
    <<: *service
    command: [run, live, --host, 0.0.0.0]
    environment: {<<: *environment, VOXLANE_LIVE_HOST: live}

volumes:
  postgresql:
  s3:
  imported:
  repository:
