# The chart replaces the job in each query with the release's. docs/operations.md says what to do about each alert.
groups:
  - name: voxlane
    rules:
      - alert: VoxlaneGatewayDown
        expr: absent(voxlane_lanes{job='voxlane'})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No gateway can read the ledger.}
      - alert: VoxlaneRequestsFailing
        expr: |
          sum(rate(voxlane_request_seconds_count{job='voxlane',status=~'5..',route!='/readyz'}[5m]))
            > 0.05 * sum(rate(voxlane_request_seconds_count{job='voxlane',route!~'/readyz|/healthz|/metrics'}[5m]))
        for: 10m
        labels: {severity: critical}
        annotations: {summary: Over 5% of requests get a server error.}
      - alert: VoxlaneStalled
        expr: |
          max(voxlane_jobs{job='voxlane',state=~'queued|retrying'}) > 0
            unless sum(rate(voxlane_attempts_total{job='voxlane',outcome='done'}[10m])) > 0
        for: 20m
        labels: {severity: critical}
        annotations: {summary: "Jobs are waiting, and none has finished for 20 minutes."}
      - alert: VoxlaneAttemptsFailing
        expr: |
          sum(rate(voxlane_attempts_total{job='voxlane',outcome=~'internal_error|resource_unavailable|storage_full'}[10m]))
            > 0.05 * sum(rate(voxlane_attempts_total{job='voxlane'}[10m]))
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Over 5% of attempts end in a fault of the platform.}
      - alert: VoxlaneCallbacksFailing
        expr: |
          sum(rate(voxlane_callback_deliveries_total{job='voxlane',outcome!='delivered'}[15m]))
            > 0.5 * sum(rate(voxlane_callback_deliveries_total{job='voxlane'}[15m]))
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Most callbacks are not being delivered.}
  - name: voxlane-autoscaler
    rules:
      - alert: VoxlaneAutoscalerDown
        expr: absent(voxlane_autoscaler_leader{job='voxlane'} == 1)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No scheduler is sizing the pools, so a pool at zero will not wake."}
      - alert: VoxlaneWaitOverTarget
        expr: |
          max by (pool) (voxlane_oldest_job_seconds{job='voxlane'})
            > max by (pool) (voxlane_target_wait_seconds{job='voxlane'})
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Pool {{ $labels.pool }} has had jobs older than its target wait for 15 minutes."}
      - alert: VoxlanePoolLimited
        expr: max by (pool, limit) (voxlane_pool_limited{job='voxlane'}) == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Pool {{ $labels.pool }} needs more workers than its {{ $labels.limit }} allow."}
      - alert: VoxlanePodsNotReady
        expr: |
          max by (pool, stage) (voxlane_replicas_ready{job='voxlane'})
            < 0.75 * max by (pool, stage) (voxlane_replicas{job='voxlane'})
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over a quarter of {{ $labels.pool }} {{ $labels.stage }} Pods are not ready."}
      - alert: VoxlaneLiveLanesLow
        expr: |
          max by (pool) (voxlane_pool_streams{job='voxlane'})
            > 0.9 * max by (pool) (voxlane_pool_live_lanes{job='voxlane'})
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Pool {{ $labels.pool }} is using over 90% of its live workers' lanes."}
