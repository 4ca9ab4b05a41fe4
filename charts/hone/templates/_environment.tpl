{{- /* The operator's environment. extraEnv comes first, so that a proxy's URL can take its password from $(NAME). */}}
{{- define "hone.environment" -}}
{{- $own := print (include "hone.settings" .) (include "hone.outbound" .) }}
{{- range $extra := .Values.extraEnv }}
{{- /* The chart would go on treating the store as SQLite's. */}}
{{- if eq $extra.name "HONE_DATABASE_URL" }}
{{- fail "extraEnv cannot set HONE_DATABASE_URL. Put the URL in a Secret, and --set database.urlSecret.name=SECRET." }}
{{- end }}
{{- range fromYamlArray $own }}
{{- /* Python reads a proxy's variables in either case. */}}
{{- if eq (upper $extra.name) .name }}
{{- fail (printf "extraEnv cannot set %s, since the chart does. Take it out, and use the value that values.yaml has for it." $extra.name) }}
{{- end }}
{{- end }}
- {{ toJson $extra }}
{{- end }}
{{- $own }}
{{- end }}

{{- define "hone.settings" }}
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
- {name: HONE_STORE_PERSISTENT, value: {{ or (include "hone.database" .) .Values.persistence.enabled | quote }}}
{{- if include "hone.database" . }}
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
{{- $pulls := list }}
{{- range .Values.sandbox.imagePullSecrets }}{{ $pulls = append $pulls .name }}{{ end }}
- {name: HONE_SANDBOX_PULL_SECRETS, value: {{ join " " $pulls | quote }}}
- {name: HONE_ASSIGNED_USER_IDS, value: {{ .Values.assignedUserIds | default false | quote }}}
{{- end }}

{{- define "hone.outbound" }}
{{- $proxied := false }}
{{- range $name, $url := dict "HTTP_PROXY" .Values.http_proxy "HTTPS_PROXY" .Values.https_proxy }}
{{- if $url }}
{{- if and (contains "://" $url) (not (regexMatch "^https?://" $url)) }}
{{- fail (printf "%s must name an HTTP proxy, as in http://proxy.example.com:3128." (lower $name)) }}
{{- end }}
{{- $proxied = true }}
- {name: {{ $name }}, value: {{ quote $url }}}
{{- end }}
{{- end }}
{{- range .Values.extraEnv }}
{{- $proxied = or $proxied (has (upper .name) (list "HTTP_PROXY" "HTTPS_PROXY")) }}
{{- end }}
{{- if or $proxied .Values.no_proxy }}
{{- /* The Kubernetes client obeys these variables too. The kubelet fills in the API server's address. */}}
- {name: NO_PROXY, value: {{ list .Values.no_proxy "$(KUBERNETES_SERVICE_HOST),.svc,.cluster.local" | compact | join "," | quote }}}
{{- end }}
{{- if ((.Values.caBundle).configMap).name }}
{{- /* OpenSSL still reads the image's folder of public authorities. */}}
- {name: SSL_CERT_FILE, value: /etc/hone/ca-bundle/ca.crt}
{{- end }}
{{- end }}
