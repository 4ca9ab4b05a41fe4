{{- define "hone.image" -}}
{{- $image := .Values.image }}
{{- if $image.digest }}
{{- $image.repository }}@{{ $image.digest }}
{{- else if or (typeIs "string" $image.tag) (typeIs "int64" $image.tag) }}
{{- $image.repository }}:{{ $image.tag }}
{{- else }}
{{- /*
A values file has lost its number's digits by now: 1.10 is 1.1, and 2.0 is 2. Only --set keeps a whole number, but
the release gives that back as a float too, so one is accepted if it is the tag that already runs.
*/}}
{{- $name := printf "%s:%d" $image.repository (int64 $image.tag) }}
{{- $runs := false }}
{{- range dig "spec" "template" "spec" "containers" list (lookup "apps/v1" "Deployment" .Release.Namespace "hone") }}
{{- $runs = or $runs (eq .image $name) }}
{{- end }}
{{- if not (and $runs (eq (float64 $image.tag) (floor $image.tag))) }}
{{- fail "image.tag must be text, since YAML reads a number such as 1.10 as 1.1. Put it in quotes, as in tag: \"1.10\", or use --set-string image.tag=1.10." }}
{{- end }}
{{- $name }}
{{- end }}
{{- end }}

{{- define "hone.podLabels" -}}
{{- $labels := include "hone.selector" . | fromYaml }}
{{- $_ := set $labels "hone.dev/store" (ternary "sqlite" "postgresql" (empty (include "hone.database" .))) }}
{{- range $name, $value := .Values.podLabels }}
{{- if or (hasKey $labels $name) (hasPrefix "hone.dev/" $name) }}
{{- fail (printf "podLabels cannot set %s, since Hone finds its pods by such labels. Take it out." $name) }}
{{- end }}
{{- $_ := set $labels $name $value }}
{{- end }}
{{- toJson $labels }}
{{- end }}

{{- /* Takes two maps, and gives the first with each field of the second in place of its own. */}}
{{- define "hone.overlaid" -}}
{{- $fields := first . }}
{{- range $name, $value := last . }}{{ $_ := set $fields $name $value }}{{ end }}
{{- toJson $fields }}
{{- end }}

{{- define "hone.podSecurity" -}}
{{- $own := dict "runAsNonRoot" true "fsGroupChangePolicy" "OnRootMismatch" "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- if not (or .Values.assignedUserIds (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
{{- $own = merge $own (dict "runAsUser" 65532 "runAsGroup" 65532 "fsGroup" 65532) }}
{{- end }}
{{- include "hone.overlaid" (list $own .Values.securityContext) }}
{{- end }}

{{- define "hone.containerSecurity" -}}
{{- $own := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- include "hone.overlaid" (list $own .Values.containerSecurityContext) }}
{{- end }}

{{- define "hone.spread" -}}
{{- $own := dict "labelSelector" (dict "matchLabels" (include "hone.selector" . | fromYaml)) }}
{{- $constraints := list }}
{{- range .Values.topologySpreadConstraints }}
{{- $constraints = append $constraints (include "hone.overlaid" (list (deepCopy $own) .) | fromJson) }}
{{- end }}
{{- toJson $constraints }}
{{- end }}

{{- /* The API server refuses a request above its limit, and values that set only a request must go on working. */}}
{{- define "hone.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- $request := ($resources.requests).memory | default 0 | toString }}
{{- $unit := regexFind "[A-Za-z]*$" $request }}
{{- $bytes := get (dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40) $unit }}
{{- if and (eq (($resources.limits).memory | toString) "1Gi") (gt (mulf (trimSuffix $unit $request) $bytes) 0x1p30) }}
{{- $_ := set $resources.limits "memory" $resources.requests.memory }}
{{- end }}
{{- toJson $resources }}
{{- end }}
