title: Traefik
traefik: true
objects: ingress.yaml
# Nothing in a set-up needs the ingress, so it starts while the rest goes on.
starts-aside: true
