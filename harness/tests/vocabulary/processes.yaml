version: 1
about: Each fault of a process, a machine or an object shows its effect, and its heal undoes it.
cluster: {workers: 1, audit: true, volumes: {path: /scratch, size: 8Mi}}
setup:
  - addon: webhook
  - tls-secret: {name: unused, hosts: unused.test}
  - apply: ../../../scenarios/workloads/web.yaml
probes:
  api: {api: {get: configmap/site}}
  service: {http: {service: web, from: control-plane}, every: 100ms}
  web: {pods: app=web}
  scheduler: {pods: component=kube-scheduler}
  controllers: {pods: component=kube-controller-manager}
  proxy: {pods: k8s-app=kube-proxy}
  kubelet: {tcp: {node: worker, port: 10250}, every: 100ms}
  page: {object: {get: configmap/site, field: ".data['index.html']"}}
  maps: {object: {get: configmaps}, every: 500ms}
  scaling: {events: {reason: ScalingReplicaSet}}
  writes: {audit: configmap/site}
  verbose: {logs: {component: kubelet, node: worker, matching: "FLAG: --v=\"2\""}}
  runtime: {command: {node: worker, run: test -L /run/systemd/units/invocation:containerd.service}, every: 100ms}
  free: {command: {node: worker, run: "stat -f -c %a /scratch"}, every: 500ms, baseline: false}
  pressure: {command: {node: worker, run: "sh -c 'pgrep -cf \"burn-cp[u]|take-memor[y]\" || true'"}, every: 500ms, baseline: false}
  certificate: {certificate: apiserver}
  strangers: {pods: app=plain}
steps:
  - {name: patch, do: {patch: {object: configmap/site, with: {data: {index.html: patched}}}}, within: 5s, for: 1s,
     expect: {page.value: patched, page.changes: 1, writes.writes: 1, writes.names: unkind}}
  - {heal: patch, within: 5s, for: 1s, expect: {page.value: "ok\n"}}
  - {name: clone, do: {clone: {object: configmap/site, name: twin}}, within: 5s, for: 1s, expect: {maps.count: 3}}
  - {heal: clone, within: 5s, for: 1s, expect: {maps.count: 2}}
  - {name: delete, do: {delete: configmap/site}, within: 5s, for: 2s, expect: {page.exists: false, api.404: 100%}}
  - {heal: delete, within: 5s, for: 2s, expect: {page.exists: true, api.errors: 0}}
  - {name: scale, do: {scale: {object: deploy/web, to: 3}}, within: 30s, for: 1s, expect: {web.running: 3, scaling.seen: 1..}}
  - {heal: scale, after: {web.ready: 3}, within: 30s, for: 1s, expect: {web.running: 2, web.killed: 1}}
  - {name: plant, do: {plant: ../../../scenarios/workloads/sidecar.yaml}, within: 30s, for: 1s, expect: {strangers.running: 1}}
  - {heal: plant, within: 30s, for: 1s, expect: {strangers.ready: 0}}
  - {do: {kubectl: "create configmap made"}, within: 5s, for: 1s, expect: {maps.count: 3}}
  - {name: load, do: {load: {api: {write: load}, every: 100ms}}, within: 10s, for: 1s, expect: {maps.count: 15..}}
  - {heal: load}

  - {name: fill, do: {fill: {path: /scratch, node: worker}}, within: 5s, for: 1s, expect: {free.output: 0}}
  - {heal: fill, within: 5s, for: 1s, expect: {free.output: 2048}}
  - name: pressure
    do: [{cpu-pressure: {node: worker, cores: 0.2}}, {memory-pressure: {node: worker, size: 64Mi}}]
    within: 5s
    for: 1s
    expect: {pressure.output: 2}
  - {heal: pressure, within: 5s, for: 1s, expect: {pressure.output: 0}}
  - {name: expired, do: {certificate: {file: apiserver, expires-in: 0s}}, within: 5s, for: 1s,
     expect: {certificate.valid: false, certificate.renewals: 1}}
  - {heal: expired, within: 15s, for: 2s, expect: {certificate.valid: true, api.errors: 0}}

  - {name: verbose, do: {configure: {component: kubelet, node: worker, flags: {v: 2}, env: {A: b c}}}, within: 15s, for: 1s,
     expect: {verbose.lines: 1}}
  - {heal: verbose, within: 15s, for: 2s, expect: {verbose.lines: 0, kubelet.errors: 0}}
  - {do: {kill: kube-scheduler}, within: 30s, for: 1s, expect: {scheduler.restarted: 1, scheduler.running: 1}}
  - {do: {restart: {component: kube-proxy, node: worker}}, within: 5s, for: 1s, expect: {proxy.restarted: 1, proxy.running: 2}}
  - {name: no controllers, do: {stop: kube-controller-manager}, within: 5s, for: 2s, expect: {controllers.running: 0}}
  - {heal: no controllers, within: 30s, for: 1s, expect: {controllers.running: 1}}
  - {do: {swap: {component: kube-scheduler, to: {version: 1.34}}}, within: 30s, for: 1s,
     expect: {scheduler.restarted: 1.., scheduler.running: 1}}

  # The pause is short, because after 80s the kubelet would end the server for failing its liveness probe.
  - {name: silent API, do: {pause: kube-apiserver}, within: 5s, for: 2s, expect: {api.timeout: 100%, service.errors: 0}}
  - {heal: silent API, within: 15s, for: 2s, expect: {api.errors: 0}}

  # From here on the API is down, and every fault must work without it.
  - {name: no API, do: {stop: kube-apiserver}, within: 5s, for: 2s, expect: {api.errors: 100%, service.errors: 0}}
  - {name: paused, do: {pause: {pods: app=web}}, within: 5s, for: 2s, expect: {service.timeout: 100%, web.running: 2}}
  - {heal: paused, within: 10s, for: 2s, expect: {service.errors: 0}}
  - {name: no runtime, do: {stop: {component: containerd, node: worker}}, within: 5s, for: 2s,
     expect: {runtime.errors: 100%, web.running: 2, web.killed: 0, service.errors: 0}}
  - {heal: no runtime, within: 10s, for: 2s, expect: {runtime.errors: 0, web.killed: 0}}
  - {do: {exec: {pods: app=web, run: test -e /site/index.html}}}
  - {name: stopped, do: {stop: {pods: app=web}}, within: 5s, for: 2s, expect: {web.restarted: 2.., service.errors: 90%..}}
  - {heal: stopped, within: 30s, for: 2s, expect: {web.running: 2, service.errors: 0}}
  - {name: no kubelet, do: {stop: {component: kubelet, node: worker}}, within: 5s, for: 2s, expect: {kubelet.refused: 100%}}
  - {heal: no kubelet, within: 20s, for: 2s, expect: {kubelet.errors: 0, web.killed: 0}}
  - {name: frozen, do: {freeze: worker}, within: 5s, for: 2s, expect: {service.timeout: 100%, web.killed: 0}}
  - {heal: frozen, within: 10s, for: 2s, expect: {service.errors: 0, web.running: 2}}
  - {name: "off", do: {node-stop: worker}, within: 5s, for: 2s, expect: {web.killed: 2, web.running: 0, kubelet.errors: 100%}}
  - {heal: [no API, "off"], within: 90s, for: 2s, expect: {web.running: 2, service.errors: 0, api.errors: 0}}
