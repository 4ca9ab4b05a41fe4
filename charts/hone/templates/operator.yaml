{{- $database := include "hone.database" . }}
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
      labels:
        {{- include "hone.selector" . | nindent 8 }}
        hone.dev/store: {{ if $database }}postgresql{{ else }}sqlite{{ end }}
    spec:
      serviceAccountName: hone
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        {{- if not (or .Values.assignedUserIds (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: operator
          image: {{ include "hone.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: HONE_IMAGE, value: {{ include "hone.image" . | quote }}}
            - {name: HONE_IMAGE_PULL_POLICY, value: {{ .Values.image.pullPolicy | quote }}}
            # kopf would otherwise look up a user name, which the image does not have.
            - {name: POD_ID, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: HONE_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: HONE_POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: HONE_SERVICE, value: hone}
            - {name: HONE_SELECTOR, value: {{ include "hone.selector" . | fromYaml | toJson | quote }}}
            {{- if .Values.confined }}
            - {name: HONE_NAMESPACES, value: {{ join " " .Values.namespaces | quote }}}
            {{- end }}
            - {name: HONE_STORE, value: /var/lib/hone}
            - {name: HONE_STORE_PERSISTENT, value: {{ or $database .Values.persistence.enabled | quote }}}
            {{- if $database }}
            - name: HONE_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.database.urlSecret.name | quote }}
                  key: {{ .Values.database.urlSecret.key | default "url" | quote }}
            {{- end }}
            - {name: HONE_LOG_LEVEL, value: {{ (.Values.log).level | default "info" | quote }}}
            - {name: HONE_LOG_FORMAT, value: {{ (.Values.log).format | default "text" | quote }}}
            - {name: HONE_TLS, value: {{ include "hone.tls" . | default "false" | quote }}}
            - {name: HONE_TLS_SECRET, value: {{ (.Values.tls).secretName | default "" | quote }}}
            - {name: HONE_RETENTION, value: {{ .Values.retention | quote }}}
            - {name: HONE_APPLY, value: {{ .Values.apply.enabled | quote }}}
            - {name: HONE_YARDSTICK, value: {{ .Values.yardstick.enabled | quote }}}
            - {name: HONE_REQUIRE_NETWORK_POLICY, value: {{ .Values.sandbox.requireNetworkPolicy | quote }}}
            - {name: HONE_ASSIGNED_USER_IDS, value: {{ .Values.assignedUserIds | default false | quote }}}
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
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 6
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: store, mountPath: /var/lib/hone}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: store
          {{- if $volume }}
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default "hone" | quote }}}
          {{- else }}
          emptyDir: {}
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
