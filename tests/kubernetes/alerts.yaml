# For `promtool test rules`: 40 minutes of a healthy cluster, and of a sick one.
rule_files: [../../helm/voxlane/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'voxlane_lanes{job="voxlane"}', values: 8+0x40}
      - {series: 'voxlane_request_seconds_count{job="voxlane",route="/v1/jobs",status="202"}', values: 0+100x40}
      - {series: 'voxlane_request_seconds_count{job="voxlane",route="/v1/jobs",status="503"}', values: 0+1x40}
      - {series: 'voxlane_jobs{job="voxlane",state="queued"}', values: 50+0x40}
      - {series: 'voxlane_attempts_total{job="voxlane",outcome="done"}', values: 0+100x40}
      - {series: 'voxlane_attempts_total{job="voxlane",outcome="bad_audio"}', values: 0+50x40}
      - {series: 'voxlane_callback_deliveries_total{job="voxlane",outcome="delivered"}', values: 0+9x40}
      - {series: 'voxlane_callback_deliveries_total{job="voxlane",outcome="pending"}', values: 0+1x40}
      - {series: 'voxlane_autoscaler_leader{job="voxlane",pod="a"}', values: 0+0x40}
      - {series: 'voxlane_autoscaler_leader{job="voxlane",pod="b"}', values: 1+0x40}
      - {series: 'voxlane_oldest_job_seconds{job="voxlane",pool="a"}', values: 20+0x40}
      - {series: 'voxlane_target_wait_seconds{job="voxlane",pool="a"}', values: 300+0x40}
      - {series: 'voxlane_pool_limited{job="voxlane",pool="a",limit="lanes"}', values: 0+0x40}
      - {series: 'voxlane_replicas{job="voxlane",pool="a",stage="vad"}', values: 0+0x40}
      - {series: 'voxlane_replicas_ready{job="voxlane",pool="a",stage="vad"}', values: 0+0x40}
      - {series: 'voxlane_pool_streams{job="voxlane",pool="a"}', values: 0+0x40}
      - {series: 'voxlane_pool_live_lanes{job="voxlane",pool="a"}', values: 0+0x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}
  - interval: 1m
    input_series:
      - {series: 'voxlane_request_seconds_count{job="voxlane",route="/v1/jobs",status="503"}', values: 0+1x40}
      - {series: 'voxlane_jobs{job="voxlane",state="queued"}', values: 50+0x40}
      - {series: 'voxlane_attempts_total{job="voxlane",outcome="internal_error"}', values: 0+50x40}
      - {series: 'voxlane_callback_deliveries_total{job="voxlane",outcome="pending"}', values: 0+1x40}
      - {series: 'voxlane_autoscaler_leader{job="voxlane",pod="a"}', values: 0+0x40}
      - {series: 'voxlane_oldest_job_seconds{job="voxlane",pool="a"}', values: 0+60x40}
      - {series: 'voxlane_target_wait_seconds{job="voxlane",pool="a"}', values: 300+0x40}
      - {series: 'voxlane_pool_limited{job="voxlane",pool="a",limit="lanes"}', values: 1+0x40}
      - {series: 'voxlane_replicas{job="voxlane",pool="a",stage="vad"}', values: 4+0x40}
      - {series: 'voxlane_replicas_ready{job="voxlane",pool="a",stage="vad"}', values: 1+0x40}
      - {series: 'voxlane_pool_streams{job="voxlane",pool="a"}', values: 15+0x40}
      - {series: 'voxlane_pool_live_lanes{job="voxlane",pool="a"}', values: 16+0x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="VoxlaneGatewayDown"}', value: 1}
          - {labels: '{alertname="VoxlaneRequestsFailing"}', value: 1}
          - {labels: '{alertname="VoxlaneStalled"}', value: 1}
          - {labels: '{alertname="VoxlaneAttemptsFailing"}', value: 1}
          - {labels: '{alertname="VoxlaneCallbacksFailing"}', value: 1}
          - {labels: '{alertname="VoxlaneAutoscalerDown"}', value: 1}
          - {labels: '{alertname="VoxlaneWaitOverTarget"}', value: 1}
          - {labels: '{alertname="VoxlanePoolLimited"}', value: 1}
          - {labels: '{alertname="VoxlanePodsNotReady"}', value: 1}
          - {labels: '{alertname="VoxlaneLiveLanesLow"}', value: 1}
