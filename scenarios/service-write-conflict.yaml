# yaml-language-server: $schema=schema.json
version: 1
about: >
  An operator's updates to a Service keep hitting conflicts, and nobody can see the other writer. The
  audit log names both. In the control there is no other writer.
tags: [incident, audit]
params: {stranger: present}
controls: [{stranger: absent}]
cluster: {base: single-node, audit: true}
setup:
  - apply: [workloads/web.yaml, workloads/operator.yaml]
probes:
  service: {http: {service: web}, timeout: 3s}
  audit: {audit: service/web}
always: {service.errors: 0}
steps:
  - name: alone, the operator has no conflicts
    within: 10s
    for: 10s
    expect: {audit.writes: 2.., audit.conflicts: 0, audit.names: "system:serviceaccount:default:operator"}
  - name: a second writer
    when: {stranger: present}
    do: {plant: workloads/stranger.yaml}
    within: 30s
    for: 2s
    expect:
      audit.conflicts: 2..
      audit.names: "system:serviceaccount:default:operator,system:serviceaccount:default:stranger"
  - {name: it is removed, heal: a second writer, for: 4s}
  - name: the conflicts end
    for: 10s
    expect: {audit.writes: 2.., audit.conflicts: 0}
