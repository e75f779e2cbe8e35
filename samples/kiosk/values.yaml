# Each is a weakness, with the check that finds it.
web:
  stopsAtOnce: true          # rollout, drain: it has no preStop sleep
  livesByStock: true         # dependency-outage: its liveness probe calls the stock service
stock:
  isAlone: true              # node-loss: it has one replica
  cannotBeEvicted: true      # drain: its budget wants every pod
  livesByApi: true           # api-outage: its liveness probe calls the API server
gate:
  prefersOneZone: true       # zone-loss
  isReadyIfItListens: true   # hung-pod: its readiness probe only connects
  livesByDns: true           # dns-outage: its liveness probe looks a name up
  admitsItself: true         # cold-start: its webhook covers its own pods
