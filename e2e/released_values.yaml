# The defaults of commit e78abff. `helm upgrade --reuse-values` puts them in place of the present ones.
image:
  repository: localhost/hone
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []
apply:
  enabled: false
yardstick:
  enabled: false
sandbox:
  requireNetworkPolicy: true
persistence:
  enabled: true
  size: 25Gi
  storageClass: ""
  existingClaim: ""
retention: ""
maintenance: false
namespaces: []
confined: false
review:
  distinctReviewer: false
alerts:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
resources:
  requests: {cpu: 100m, memory: 256Mi}
nodeSelector: {}
tolerations: []
affinity: {}
