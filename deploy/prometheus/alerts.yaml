# These rules take one job to be one cluster. Its name must start with "quolist".
groups:
  - name: quolist
    rules:
      - alert: QuolistNotScraped
        expr: up{job=~"quolist.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: QuolistUnavailable
        expr: max by (job) (quolist_ready or 0 * up{job=~"quolist.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No process is ready; /readyz says why."

      - alert: QuolistShardWithoutLeader
        expr: max by (job, shard) (quolist_cluster_shard_has_leader) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Shard {{ $labels.shard }} has no leader; bring back a majority of its nodes."

      - alert: QuolistNoFailureTolerated
        expr: max by (job) (quolist_cluster_failures_tolerated) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "One more failed node would stop a shard; run quolistctl status."

      - alert: QuolistReplicaBehind
        expr: max by (job, member) (min by (job, instance, member) (quolist_cluster_replica_caught_up)) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.member }} is down or does not keep up with its leaders."

      - alert: QuolistFrequentElections
        expr: max by (job, shard) (increase(quolist_raft_elections_total[15m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} keeps changing leader; check the network, disks and CPU limits."

      - alert: QuolistSlowDisk
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(quolist_fsync_duration_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, 1% of log commits take over 100 ms."

      - alert: QuolistMemoryHigh
        expr: quolist_memory_used_bytes / (quolist_memory_limit_bytes > 0) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near --max-memory; add consumers or memory."

      - alert: QuolistMemoryFull
        expr: quolist_memory_used_bytes / (quolist_memory_limit_bytes > 0) > 0.99
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is at --max-memory, so its shards refuse pushes."

      # A snapshot is written before the one that it replaces is deleted.
      - alert: QuolistDiskLow
        expr: quolist_disk_free_bytes < 0.1 * quolist_disk_size_bytes or quolist_disk_free_bytes < quolist_memory_used_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is short of disk space for its next snapshots."

      # A restarted replica counts again from its snapshot, which increase() would take for new events.
      - alert: QuolistRedeliveries
        expr: max by (job, shard) (quolist_shard_redelivered_total) > max by (job, shard) (quolist_shard_redelivered_total offset 10m)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} keeps putting back pops whose delivery was not confirmed."

      - alert: QuolistDeadLetters
        expr: max by (job, shard) (quolist_shard_dead_lettered_total) > max by (job, shard) (quolist_shard_dead_lettered_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} has moved elements to a dead-letter list."

      # Needs a scrape that logs in.
      - alert: QuolistQueueGrowing
        expr: max by (job, db, key) (quolist_queue_depth) > 10000 > max by (job, db, key) (quolist_queue_depth offset 5m)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Consumers of {{ $labels.key }} do not keep up."
