# Run with: promtool test rules alerts_test.yaml
# Samples are a minute apart. A check without exp_alerts expects silence.
rule_files: [alerts.yaml]

tests:
  - name: one node goes, then the other becomes unready
    interval: 1m
    input_series:
      - {series: 'up{job="quolist", instance="a"}', values: 1x4 0x30}
      - {series: 'up{job="quolist", instance="b"}', values: 1x35}
      - {series: 'quolist_ready{job="quolist", instance="b"}', values: 1x19 0x15}
      - {series: 'quolist_cluster_failures_tolerated{job="quolist", instance="b"}', values: 1x4 0x30}
      - {series: 'quolist_cluster_replica_caught_up{job="quolist", instance="b", member="q1", shard="1"}', values: 1x4 0x30}
      - {series: 'quolist_cluster_replica_caught_up{job="quolist", instance="b", member="q1", shard="2"}', values: 1x35}
    alert_rule_test:
      - {alertname: QuolistNotScraped, eval_time: 6m}
      - alertname: QuolistNotScraped
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, instance: a}
            exp_annotations: {summary: "a does not answer scrapes."}
      - {alertname: QuolistNoFailureTolerated, eval_time: 8m}
      - alertname: QuolistNoFailureTolerated
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: quolist, severity: critical}
            exp_annotations: {summary: "One more failed node would stop a shard; run quolistctl status."}
      - {alertname: QuolistReplicaBehind, eval_time: 11m}
      - alertname: QuolistReplicaBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, member: q1}
            exp_annotations: {summary: "q1 is down or does not keep up with its leaders."}
      - {alertname: QuolistUnavailable, eval_time: 19m}
      - alertname: QuolistUnavailable
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: quolist, severity: critical}
            exp_annotations: {summary: "No process is ready; /readyz says why."}

  - name: every process is gone
    interval: 1m
    input_series:
      - {series: 'up{job="quolist", instance="a"}', values: 0x5}
    alert_rule_test:
      - alertname: QuolistUnavailable
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: quolist, severity: critical}
            exp_annotations: {summary: "No process is ready; /readyz says why."}

  - name: a shard is leaderless only if no process sees a leader
    interval: 1m
    input_series:
      - {series: 'quolist_cluster_shard_has_leader{job="quolist", instance="a", shard="1"}', values: 0x20}
      - {series: 'quolist_cluster_shard_has_leader{job="quolist", instance="b", shard="1"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: QuolistShardWithoutLeader, eval_time: 9m}
      - alertname: QuolistShardWithoutLeader
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: quolist, severity: critical, shard: "1"}
            exp_annotations: {summary: "Shard 1 has no leader; bring back a majority of its nodes."}

  - name: a failover is not flapping
    interval: 1m
    input_series:
      - {series: 'quolist_raft_elections_total{job="quolist", instance="a", shard="1"}', values: 1x9 3x20}
      - {series: 'quolist_raft_elections_total{job="quolist", instance="a", shard="2"}', values: 0+2x30}
    alert_rule_test:
      - alertname: QuolistFrequentElections
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, shard: "2"}
            exp_annotations: {summary: "Shard 2 keeps changing leader; check the network, disks and CPU limits."}

  - name: one disk is slow
    interval: 1m
    input_series:
      - {series: 'quolist_fsync_duration_seconds_bucket{job="quolist", instance="a", le="0.128"}', values: 0+90x20}
      - {series: 'quolist_fsync_duration_seconds_bucket{job="quolist", instance="a", le="+Inf"}', values: 0+100x20}
      - {series: 'quolist_fsync_duration_seconds_bucket{job="quolist", instance="b", le="0.004"}', values: 0+100x20}
      - {series: 'quolist_fsync_duration_seconds_bucket{job="quolist", instance="b", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - alertname: QuolistSlowDisk
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, instance: a}
            exp_annotations: {summary: "On a, 1% of log commits take over 100 ms."}

  - name: memory fills, and a node without a limit is never full
    interval: 1m
    input_series:
      - {series: 'quolist_memory_used_bytes{job="quolist", instance="a"}', values: 90x9 100x10}
      - {series: 'quolist_memory_limit_bytes{job="quolist", instance="a"}', values: 100x20}
      - {series: 'quolist_memory_used_bytes{job="quolist", instance="b"}', values: 90x20}
      - {series: 'quolist_memory_limit_bytes{job="quolist", instance="b"}', values: 0x20}
    alert_rule_test:
      - alertname: QuolistMemoryHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, instance: a}
            exp_annotations: {summary: "a is near --max-memory; add consumers or memory."}
      - {alertname: QuolistMemoryFull, eval_time: 6m}
      - alertname: QuolistMemoryFull
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: quolist, severity: critical, instance: a}
            exp_annotations: {summary: "a is at --max-memory, so its shards refuse pushes."}

  - name: the disk is nearly full, and later too small for the data
    interval: 1m
    input_series:
      - {series: 'quolist_disk_size_bytes{job="quolist", instance="a"}', values: 1000x30}
      - {series: 'quolist_disk_free_bytes{job="quolist", instance="a"}', values: 50x9 300x20}
      - {series: 'quolist_memory_used_bytes{job="quolist", instance="a"}', values: 10x19 400x10}
    alert_rule_test:
      - alertname: QuolistDiskLow
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, instance: a}
            exp_annotations: {summary: "a is short of disk space for its next snapshots."}
      - {alertname: QuolistDiskLow, eval_time: 15m}
      - alertname: QuolistDiskLow
        eval_time: 26m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, instance: a}
            exp_annotations: {summary: "a is short of disk space for its next snapshots."}

  - name: a replica that replays its log reports nothing new
    interval: 1m
    input_series:
      - {series: 'quolist_shard_dead_lettered_total{job="quolist", instance="a", shard="1"}', values: 7x14 2 7x14 8x10}
      - {series: 'quolist_shard_dead_lettered_total{job="quolist", instance="b", shard="1"}', values: 7x30 8x10}
    alert_rule_test:
      - {alertname: QuolistDeadLetters, eval_time: 17m}
      - {alertname: QuolistDeadLetters, eval_time: 25m}
      - alertname: QuolistDeadLetters
        eval_time: 33m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, shard: "1"}
            exp_annotations: {summary: "Shard 1 has moved elements to a dead-letter list."}

  - name: only lasting redeliveries count
    interval: 1m
    input_series:
      - {series: 'quolist_shard_redelivered_total{job="quolist", instance="a", shard="1"}', values: 0x14 50x35}
      - {series: 'quolist_shard_redelivered_total{job="quolist", instance="a", shard="2"}', values: 0+1x50}
    alert_rule_test:
      - {alertname: QuolistRedeliveries, eval_time: 20m}
      - alertname: QuolistRedeliveries
        eval_time: 45m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, shard: "2"}
            exp_annotations: {summary: "Shard 2 keeps putting back pops whose delivery was not confirmed."}

  - name: only a queue that is deep and growing counts
    interval: 1m
    input_series:
      - {series: 'quolist_queue_depth{job="quolist", db="0", key="growing"}', values: 20000+100x30}
      - {series: 'quolist_queue_depth{job="quolist", db="0", key="draining"}', values: 90000-100x30}
      - {series: 'quolist_queue_depth{job="quolist", db="0", key="small"}', values: 0+10x30}
    alert_rule_test:
      - alertname: QuolistQueueGrowing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: quolist, severity: warning, db: "0", key: growing}
            exp_annotations: {summary: "Consumers of growing do not keep up."}
