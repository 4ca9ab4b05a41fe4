# The operator's image, built from the Dockerfile. Sandboxes run their driver from it too,
# so every namespace with runs must be able to pull it.
image:
  repository: localhost/hone
  # Quote a tag that looks like a number, since YAML reads 1.10 as 1.1.
  tag: dev
  # Such as sha256:…, which then takes the tag's place.
  digest: ""
  pullPolicy: IfNotPresent
# For the operator's own pods, as [{name: SECRET}].
imagePullSecrets: []

crds:
  # Install and upgrade the CRDs with the release. Helm never deletes them.
  enabled: true

apply:
  # Until this is true, Hone proposes and reverts but applies nothing.
  enabled: false

yardstick:
  # Show runs their target's yardstick, and record one when live measurement contradicts the holdout.
  # A run's spec.yardstick.enabled overrides this either way.
  enabled: false

sandbox:
  # Fail a run whose sandbox finds that NetworkPolicy is not enforced.
  requireNetworkPolicy: true
  # Pull Secrets for every sandbox, as [{name: SECRET}]. Each is used in the namespaces that have a Secret of that name,
  # which must be labelled hone.dev/sandbox=true.
  imagePullSecrets: []

# Set no user id on the operator's pod or on sandboxes, because the cluster's admission assigns one.
# OpenShift is recognised without this.
assignedUserIds: false

# More than one replica needs `database`.
replicas: 1

# Keep the store in PostgreSQL instead of on a volume. This names a Secret in the release's namespace, and its key
# that holds a URL such as postgresql://USER:PASSWORD@HOST/DATABASE.
database:
  urlSecret:
    name: ""
    key: url

# The Deployment's strategy with `database`. Empty gives rolling updates wherever Helm can see the cluster, and so
# can tell that no pod on SQLite is left. `helm template` and Argo CD cannot: there, set {type: RollingUpdate} after the move.
strategy: {}

log:
  level: info  # debug, info, warning or error
  format: text  # text or json

# TLS for the gateway and the API. Hone issues and rotates its own certificate, unless secretName names yours.
tls:
  enabled: true
  secretName: ""

# The store's volume, which `database` makes needless. With neither, evidence is lost with the pod and applying is off.
persistence:
  enabled: true
  size: 25Gi
  storageClass: ""
  existingClaim: ""

# How long the store keeps a finished run that has no Proposal, and an upload that nothing names: in hours, such as 2160h.
# Empty keeps them for good.
retention: ""

# Keep the pod and its volume but run no operator, so that a backup can be restored.
maintenance: false

# Namespaces that get the ServiceAccounts through which the hone command calls the operator.
# Elsewhere, the command creates them the first time that an admin of the namespace runs it.
namespaces: []

# Serve only `namespaces`, with a Role in each instead of rights throughout the cluster.
confined: false

consentPolicy:
  # An admission policy lets the operator write only objects that carry a label of consent, and its own.
  # Turn it off only if a mutating webhook alters targets or workloads on each update, which would get the operator's writes denied.
  enabled: true

review:
  # Nobody may approve the Proposal of a run that they created. Each run must then name its author.
  distinctReviewer: false

# A PrometheusRule, for the Prometheus Operator.
alerts:
  enabled: false
  labels: {}

# A ConfigMap that Grafana's sidecar finds by these labels.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# A proxy for the operator's requests to model providers, webhooks, Prometheus, remote sources and catalogs.
# The API server and names that end in .svc or .cluster.local are always added to no_proxy.
http_proxy: ""
https_proxy: ""
no_proxy: ""

# Authorities that those requests trust beside the public ones: a ConfigMap in the release's namespace, and its key
# that holds them in PEM form.
caBundle:
  configMap:
    name: ""
    key: ca.crt

# More for the operator's container and pod, written as in a pod. Sandboxes get none of it.
extraEnv: []
volumes: []
volumeMounts: []
podLabels: {}
podAnnotations: {}

serviceAccount:
  annotations: {}

# Each field here replaces the chart's own, which meet the Pod Security Standard "restricted".
securityContext: {}
containerSecurityContext: {}

# A memory request above this default limit raises the limit with it.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

# Give minAvailable or maxUnavailable, as a number or a percentage. With neither, one pod may be down at a time.
podDisruptionBudget:
  enabled: false

priorityClassName: ""
# A constraint without a labelSelector counts the operator's pods.
topologySpreadConstraints: []
nodeSelector: {}
tolerations: []
affinity: {}
