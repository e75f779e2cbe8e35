# Who writes what. Metadata only, so that no Secret's value reaches the log.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources: [{group: coordination.k8s.io}, {group: "", resources: [events]}]
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
