version: 1
about: Five outages, each timed by the script that causes it by renaming the page.
cluster: single-node
setup:
  - exec: {node: control-plane, run: sh -c 'mkdir /run/site && echo ok >/run/site/page'}
  - apply: site.yaml
probes:
  site: {http: {pod: app=site, port: 8080, path: /page}, every: 10ms}
steps:
  - &outage
    name: first
    do:
      exec:
        node: control-plane
        run: >
          bash -c 'cd /run/site; mv page away; from=$EPOCHREALTIME; sleep 0.$((300 + RANDOM % 600));
          mv away page; to=$EPOCHREALTIME; echo $((${to/./} - ${from/./}))'
    for: 1s
    expect: {site.longest-outage: 1ms..}
  - {<<: *outage, name: second}
  - {<<: *outage, name: third}
  - {<<: *outage, name: fourth}
  - {<<: *outage, name: fifth}
