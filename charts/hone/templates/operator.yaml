{{- $database := include "hone.database" . }}
{{- $authorities := (.Values.caBundle).configMap | default dict }}
{{- $volume := and .Values.persistence.enabled (not $database) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hone
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
spec:
  replicas: {{ include "hone.replicas" . }}
  strategy: {{ include "hone.strategy" . }}
  selector:
    matchLabels: {{- include "hone.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ include "hone.podLabels" . }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: hone
      enableServiceLinks: false
      # Time for a replica to hand over its runs and the Lease, even on a busy node.
      terminationGracePeriodSeconds: 30
      securityContext: {{ include "hone.podSecurity" . }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints: {{ include "hone.spread" . }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "hone.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env: {{- include "hone.environment" . | nindent 12 }}
          {{- if .Values.maintenance }}
          # It names no port, so the Service sends it nothing. A sandbox would take its refusal for an enforced NetworkPolicy.
          command: [python, -c, "import signal; signal.signal(signal.SIGTERM, lambda *_: None); signal.pause()"]
          {{- else }}
          ports:
            - {name: gateway, containerPort: 8080}
            - {name: api, containerPort: 8081}
            - {name: probe, containerPort: 8082}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 6
          {{- end }}
          resources: {{ include "hone.resources" . }}
          securityContext: {{ include "hone.containerSecurity" . }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: store, mountPath: /var/lib/hone}
            - {name: tmp, mountPath: /tmp}
            {{- if $authorities.name }}
            - {name: ca-bundle, mountPath: /etc/hone/ca-bundle, readOnly: true}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: store
          {{- if $volume }}
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default "hone" | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- if $authorities.name }}
        - name: ca-bundle
          configMap:
            name: {{ quote $authorities.name }}
            items: [{key: {{ $authorities.key | default "ca.crt" | quote }}, path: ca.crt}]
        {{- end }}
        {{- range .Values.volumes }}
        {{- if has .name (list "tmp" "store" "ca-bundle") }}
        {{- fail (printf "The chart has a volume of its own named %s. Give yours in volumes another name." .name) }}
        {{- end }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: hone
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
spec:
  selector: {{- include "hone.selector" . | nindent 4 }}
  ports:
    - {name: gateway, port: 8080, targetPort: gateway}
    - {name: api, port: 8081, targetPort: api}
    - {name: probe, port: 8082, targetPort: probe}
    - {name: metrics, port: 9090, targetPort: metrics}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hone
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "hone.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions: [{key: hone.dev/lane, operator: Exists}]
        {{- if $database }}
        # A replica forwards a run's requests to the one that owns the run.
        - podSelector:
            matchLabels: {{- include "hone.selector" . | nindent 14 }}
        {{- end }}
      ports: [{port: 8080}]
    # The API server and Prometheus have no labels to select by. The probe's port must be open here:
    # a sandbox that cannot reach it has then been stopped by its own policy.
    - ports: [{port: 8081}, {port: 8082}, {port: 9090}]
{{- if and $volume (not .Values.persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hone
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hone.labels" . | nindent 4 }}
  # It outlasts an uninstall, and a move to PostgreSQL.
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: Prune=false}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.persistence.size | quote }}}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: hone
  namespace: {{ .Release.Namespace }}
  labels: {{ merge (include "hone.labels" . | fromYaml) .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: hone}
  endpoints:
    # honorLabels keeps each series' namespace, which is the tenant's and not the operator's.
    - {port: metrics, interval: {{ .Values.serviceMonitor.interval | quote }}, honorLabels: true}
{{- end }}
