version: 1
about: Drains, counts, undone commands, kept connections and metrics do what they say.
cluster: {workers: 1}
setup:
  - apply: ../fixtures/pods/guarded.yaml
  - write: {node: client, path: /tmp/mode/now, text: calm}
probes:
  db: {pods: app=db}
  put: {http: {service: db, path: /v3/kv/put, body: '{"key": "YQ=="}', matching: revision, keep-alive: true}}
  health: {grpc: {service: db}}
  unknown: {grpc: {service: db, name: nobody}, baseline: false}
  puts: {metric: {name: etcd_mvcc_put_total, service: db}}
  raft: {metric: {name: etcd_server_has_leader, pod: app=db}}
  commits: {metric: {name: etcd_disk_wal_write_bytes_total, component: etcd}}
  requests: {metric: {name: apiserver_request_duration_seconds, labels: {verb: GET}, component: kube-apiserver}, every: 2s}
  leading: {metric: {name: leader_election_master_status, component: kube-controller-manager}, every: 2s}
  scheduled: {metric: {name: scheduler_schedule_attempts_total, labels: {result: scheduled}, component: kube-scheduler}}
  running: {metric: {name: kubelet_running_pods, component: kubelet, node: worker}, every: 2s}
  synced: {metric: {name: kubeproxy_sync_proxy_rules_duration_seconds, component: kube-proxy}, every: 2s}
  stranger: {api: {list: pods, as: stranger}, baseline: false}
  watch: {watch: {member: etcd-1}}
  mode: {command: cat /tmp/mode/now}
  cordon: {object: {get: node/worker, field: .spec.unschedulable}}
always: {leading.value: 1, stranger.403: 100%, watch.gaps: 0}
steps:
  - name: at rest
    for: 6s
    expect:
      {put.breaks: 0, health.errors: 0, health.left: false, unknown.errors: 100%, puts.rate: 9..11, raft.value: 2,
       commits.increase: 1.., requests.p50: 0.001..200ms, running.value: 3.., synced.value: 2.., mode.output: calm}
  - name: commands
    do:
      - exec: {run: mv /tmp/mode/now /tmp/mode/away, undo: mv /tmp/mode/away /tmp/mode/now}
      - kubectl: {run: cordon worker, undo: uncordon worker}
    within: 2s
    for: 1s
    expect: {mode.status: 1, cordon.value: true}
  - {heal: commands, within: 2s, for: 1s, expect: {mode.output: calm, cordon.value: ""}}
  - {name: one is killed, do: {kill: {pods: app=db, count: 1}}, within: 15s, for: 2s, expect: {db.restarted: 1, db.ready: 2}}
  - {name: the counter goes on, within: 5s, for: 4s, expect: {puts.rate: 9..11, put.errors: 0, health.errors: 0}}
  - name: both hang
    do: {pause: {pods: app=db}}
    within: 3s
    for: 2s
    expect: {put.timeout: 100%, put.breaks: 1.., health.timeout: 100%, health.breaks: 0}
  - {heal: both hang, within: 20s, for: 2s, expect: {put.errors: 0, health.errors: 0, db.ready: 2}}
  - {name: one hangs, do: {hang: {pods: app=db, count: 1}}, within: 10s, for: 1s, expect: {db.ready: 1}}
  - {name: its successor does not, do: {kill: {pods: app=db, count: 1}}, within: 40s, for: 2s, expect: {db.ready: 2}}
  - {heal: one hangs, within: 10s, for: 2s, expect: {put.errors: 0, health.errors: 0, db.ready: 2}}
  - {name: blocked, do: {drain: {node: worker, timeout: 2s}}, for: 6s, expect: {db.killed: 0, db.running: 2}}
  - name: the budget goes, and so do the pods
    do: {kubectl: delete pdb db}
    within: 15s
    for: 1s
    expect: {db.killed: 2, db.running: 0, cordon.value: true, health.breaks: 1..}
  - {heal: blocked, within: 30s, for: 2s, expect: {db.ready: 2, scheduled.increase: 2.., health.errors: 0, cordon.value: ""}}
