# yaml-language-server: $schema=schema.json
version: 1
about: >
  etcd's serving certificate expires. Connections that are open outlive it, so nothing shows until etcd
  next restarts; then the API is down until the certificate is renewed. The workload runs throughout.
  In the control the certificate has an hour left.
tags: [incident, etcd, certificates]
params: {life: 15s}
controls: [{life: 1h}]
cluster: external-etcd
setup:
  - addon: ingress
  - apply: workloads/web.yaml
probes:
  ingress: {http: {ingress: /}, timeout: 3s}
  api: {api: {get: configmap/site}}
  web: {pods: app=web}
  certificate: {certificate: etcd-server}
  x509: {logs: {component: kube-apiserver, matching: certificate has expired}}
always: {ingress.errors: 0, web.killed: 0}
steps:
  - {name: short-lived, do: {certificate: {file: etcd-server, expires-in: $life}}}
  - name: the API server reconnects while it is valid
    do: {restart: etcd}
    within: 10s
    for: 2s
    expect: {api.errors: 0, certificate.valid: true}
  - name: open connections outlive it
    when: {life: 15s}
    after: {certificate.valid: false}
    expect: {api.errors: 0}
  - name: new connections fail
    when: {life: 15s}
    do: {restart: etcd}
    within: 10s
    expect: {api.errors: 100%, x509.lines: 1..}
  - name: new connections work
    when: {life: 1h}
    do: {restart: etcd}
    within: 15s
    expect: {api.errors: 0, x509.lines: 0}
  - name: renewal
    heal: short-lived
    within: 60s
    expect: {api.errors: 0, certificate.valid: true, web.ready: 2}
