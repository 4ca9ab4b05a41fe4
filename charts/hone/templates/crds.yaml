{{- /* Templates, because Helm never upgrades a chart's crds/ folder. The hone command finds the operator by the annotation. */}}
{{- if dig "enabled" true (.Values.crds | default dict) }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "hone.dev/operator" (printf "%s/hone" $.Release.Namespace)) }}
---
{{ toJson $crd }}
{{- end }}
{{- end }}
