# One small Kafka, PostgreSQL, Redis and S3 in the release, with generated secrets. None is replicated or encrypted.
evaluation:
  enabled: true
kafka:
  partitions: 4
businesses:
  demo:
    terms: {lanes: 8}
gateway:
  replicas: 1
  resources: {requests: {cpu: 100m}}
scheduler:
  replicas: 1
  resources: {requests: {cpu: 100m}}
chores:
  resources: {requests: {cpu: 50m, memory: 512Mi}}
modelImport:
  resources: {requests: {cpu: 250m, memory: 1Gi}}
vad:
  resources: {requests: {cpu: 100m, memory: 256Mi}}
acoustic:
  threads: 4
  resources: {requests: {cpu: 100m, memory: 256Mi}}
decoder:
  resources: {requests: {cpu: 100m, memory: 512Mi}}
punct:
  resources: {requests: {cpu: 50m, memory: 256Mi}}
triton:
  maxReplicas: 2
  resources: {requests: {cpu: 1, memory: 1Gi}}
live:
  threads: 1
  maxReplicas: 2
  drainSeconds: 30
  resources: {requests: {cpu: 250m, memory: 1Gi}}
