{{- define "hone.replicas" -}}
{{- $replicas := .Values.replicas | default 1 | int }}
{{- if and (gt $replicas 1) (not (include "hone.database" .)) }}
{{- fail "More than one replica needs PostgreSQL, since SQLite has one writer. Put its URL in a Secret under the key url and --set database.urlSecret.name=SECRET, or --set replicas=1. docs/guides/replicas.md shows how to move the store." }}
{{- end }}
{{- if .Values.maintenance }}1{{ else }}{{ $replicas }}{{ end }}
{{- end }}

{{- /* Not empty if the cluster has an operator on SQLite, or a Deployment that may yet start one. */}}
{{- define "hone.sqliteRuns" -}}
{{- $selector := include "hone.selector" . | fromYaml }}
{{- $pods := (lookup "v1" "Pod" .Release.Namespace "").items | default list }}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace "hone" }}
{{- $pods = append $pods .spec.template }}
{{- end }}
{{- range $pods }}
{{- $labels := .metadata.labels | default dict }}
{{- $isOperator := deepEqual $selector (pick $labels "app.kubernetes.io/name" "app.kubernetes.io/component") }}
{{- $ended := has (.status).phase (list "Failed" "Succeeded") }}
{{- if and $isOperator (not $ended) (ne (get $labels "hone.dev/store") "postgresql") }}true{{ end }}
{{- end }}
{{- end }}

{{- /*
An operator on SQLite shares no lock with one on PostgreSQL, so both would write. Pods therefore overlap only where
none is on SQLite. A renderer that cannot see the cluster does not know that, unless `strategy` tells it.
*/}}
{{- define "hone.strategy" -}}
{{- $asked := .Values.strategy | default dict }}
{{- $mayRoll := and (include "hone.database" .) (not .Values.maintenance) (ne (get $asked "type") "Recreate") }}
{{- if and $mayRoll (or $asked (lookup "v1" "Namespace" "" "kube-system")) (not (include "hone.sqliteRuns" .)) }}
{{- /* Spelt out, because a server-side apply of Recreate would not remove what the API server had filled in. */}}
{{- $pace := mergeOverwrite (dict "maxSurge" 1 "maxUnavailable" 0) ($asked.rollingUpdate | default dict) }}
{{- toJson (dict "type" "RollingUpdate" "rollingUpdate" $pace) }}
{{- else }}
{{- toJson (dict "type" "Recreate") }}
{{- end }}
{{- end }}
