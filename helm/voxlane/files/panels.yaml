# The Grafana dashboard's graphs, three to a row.
- title: Audio transcribed, times real time
  unit: short
  legend: all
  expr: sum(rate(voxlane_audio_seconds_total{job='voxlane'}[5m]))
- title: Backlog
  unit: s
  legend: "{{pool}}"
  expr: max by (pool) (voxlane_backlog_seconds{job='voxlane'})
- title: Oldest job, as a part of its target wait
  unit: percentunit
  legend: "{{pool}}"
  expr: max by (pool) (voxlane_oldest_job_seconds{job='voxlane'} / voxlane_target_wait_seconds{job='voxlane'})
- title: Replicas by stage
  unit: short
  legend: "{{stage}}"
  expr: sum by (stage) (voxlane_replicas{job='voxlane'})
- title: Replicas not ready
  unit: short
  legend: "{{pool}} {{stage}}"
  expr: voxlane_replicas{job='voxlane'} - voxlane_replicas_ready{job='voxlane'} > 0
- title: Pools held back
  unit: short
  legend: "{{pool}}: {{limit}}"
  expr: voxlane_pool_limited{job='voxlane'} > 0
- title: Unfinished jobs
  unit: short
  legend: "{{state}}"
  expr: max by (state) (voxlane_jobs{job='voxlane',state=~'queued|paused|running|retrying'})
- title: Attempts ended
  unit: ops
  legend: "{{outcome}}"
  expr: sum by (outcome) (rate(voxlane_attempts_total{job='voxlane'}[5m]))
- title: Time for a message, 95th percentile
  unit: s
  legend: "{{topic}}"
  expr: histogram_quantile(0.95, sum by (topic, le) (rate(voxlane_stage_seconds_bucket{job='voxlane'}[5m])))
- title: Requests
  unit: reqps
  legend: "{{status}}"
  expr: sum by (status) (rate(voxlane_request_seconds_count{job='voxlane',route!~'/readyz|/healthz|/metrics'}[5m]))
- title: Live streams
  unit: short
  legend: "{{pool}}"
  expr: max by (pool) (voxlane_pool_streams{job='voxlane'})
- title: Callbacks
  unit: ops
  legend: "{{outcome}}"
  expr: sum by (outcome) (rate(voxlane_callback_deliveries_total{job='voxlane'}[5m]))
