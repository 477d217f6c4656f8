# docs/kubernetes.md explains these. values-evaluation.yaml needs nothing else.

# Put before every image's name, as in `registry.example.com/speech`.
imageRegistry: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []
# Built from docker/services.Dockerfile. Without a tag, the chart's version.
image: voxlane
# `::` in an IPv6 cluster.
listenAddress: 0.0.0.0

# Each is [NAME=]MODEL, as for `voxlane model publish`. The first is the default.
models: [zh]

# Each gets its terms in the ledger and, unless `dedicated` is false, a pool of its own.
businesses: {}
#   freight:
#     terms: {lanes: 200, live_lanes: 40, enforced: {redact: true}}
#     keySecret: {name: freight, key: api-key}
#     targetWaitSeconds: 120
#     peaks:
#       - {start: "17:30", end: "20:00", days: [mon, tue, wed, thu, fri], audioHoursPerHour: 4000}
#     live: {minReplicas: 2}

# For what a business's `terms` leave out.
defaultTerms:
  lanes: 64

# For what a business, or `sharedPool`, leaves out.
poolDefaults:
  targetWaitSeconds: 300
  weight: 1
  minReplicas: 0
  timeZone: UTC
  peaks: []
sharedPool: {}

autoscaler:
  # Without it, each stage has `minReplicas`, and at least one.
  enabled: true
  # Also: budgetCores, headroom, startSeconds, holdSeconds, idleSeconds, intervalSeconds, leaseSeconds,
  # and costs: {vad, acoustic, triton, decoder, punct}, in core-seconds for an hour of audio.

# The chart reads these from Secrets that exist. One with an empty name is not set.
secrets:
  adminKey: {name: voxlane, key: admin-key}
  databaseUrl: {name: voxlane, key: database-url}
  redisUrl: {name: voxlane, key: redis-url}
  s3AccessKeyId: {name: voxlane, key: s3-access-key-id}
  s3SecretAccessKey: {name: voxlane, key: s3-secret-access-key}
  kafkaPassword: {name: voxlane, key: kafka-password} # read only with SASL

kafka:
  servers: []
  security: PLAINTEXT
  saslMechanism: SCRAM-SHA-512
  username: ""
  caSecret: "" # with the key ca.crt
  certificateSecret: "" # with the keys tls.crt and tls.key
  prefix: voxlane
  # Also the most workers that one stage of one pool can use.
  partitions: 32

s3:
  bucket: ""
  endpoint: ""
  region: us-east-1
  addressing: auto

# Other variables for every service, such as VOXLANE_ALLOWED_NETWORKS.
settings: {}

# A worker has this long to finish its messages before it stops.
drainSeconds: 25

# Every component below also takes nodeSelector, tolerations, affinity, priorityClassName, podAnnotations,
# env, volumes and volumeMounts. These are for the components that do not set their own.
podDefaults: {}

# For a cloud identity in place of S3 keys.
serviceAccountAnnotations: {}

gateway:
  replicas: 2
  serviceType: ClusterIP
  resources: {requests: {cpu: 1, memory: 512Mi}, limits: {memory: 2Gi}}
scheduler:
  replicas: 2
  resources: {requests: {cpu: 1, memory: 512Mi}, limits: {memory: 1Gi}}
chores:
  replicas: 1
  threads: 2
  resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 8Gi}} # builds language models
setup:
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
modelImport:
  resources: {requests: {cpu: 1, memory: 4Gi}, limits: {memory: 10Gi}}

# `threads` is how many messages a worker handles at once.
vad:
  threads: 4
  resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
acoustic:
  threads: 16
  resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 2Gi}}
decoder:
  threads: 2
  resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
punct:
  threads: 2
  resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}

triton:
  # Built from docker/triton.Dockerfile, or with `gpu` from docker/triton-gpu.Dockerfile.
  image: voxlane-triton
  # Asks for one GPU a Pod, and publishes the models in fp16.
  gpu: false
  gpuResource: nvidia.com/gpu
  # Also:
  #   instances: copies of each model, each with its own weights. One for each core requested, or on GPU 1.
  #   concurrency: the requests that a Pod serves at once. `instances`, or on GPU 32.
  #   maxReplicas
  minReplicas: 0
  resources: {requests: {cpu: 8, memory: 8Gi}, limits: {memory: 16Gi}}
  repositoryResources: {requests: {cpu: 50m, memory: 256Mi}, limits: {memory: 2Gi}}

# The shared pool's live workers. A business with a `live` of its own gets its own.
live:
  enabled: true
  minReplicas: 1
  maxReplicas: 32
  # The part of the lanes in use that is kept free as well.
  spare: 0.5
  # Stop the workers with the fewest streams first. For this the scheduler may patch the namespace's Pods.
  idleFirst: true
  # Streams get this long to end, on a live worker or a gateway that is stopping.
  drainSeconds: 600
  # Also: lanes, the streams of one worker. By default 8 for each thread, or 2 if `en` is served.
  threads: 2
  resources: {requests: {cpu: 2, memory: 2Gi}, limits: {memory: 6Gi}}

networkPolicy:
  enabled: true
  # Peers that may reach the gateway. Empty means all.
  gatewayFrom: []
  # Peers that may scrape metrics.
  monitoringFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  # Egress rules that reach Kafka, PostgreSQL and S3. If given, the stages that need no other address get no other.
  serverEgress: []

ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  labels: {}

evaluation:
  enabled: false
  storage: 10Gi
  storageClassName: ""
  images:
    kafka: apache/kafka:4.1.0
    postgresql: postgres:17
    redis: redis:7.4
    s3: chrislusf/seaweedfs:4.18
