#!/usr/bin/env bash
# Installs the chart in the launcher's cluster. Further arguments go to Helm.
set -euo pipefail
cd "$(dirname "$0")/.."

# The bare node enforces no NetworkPolicy.
helm upgrade --install hone charts/hone --namespace hone-system --create-namespace --hide-notes \
  --set apply.enabled=true --set sandbox.requireNetworkPolicy=false "$@" >/dev/null
kubectl --namespace hone-system rollout status deployment/hone --timeout 180s | tail -n 1

# An API server that has just started, or just got the CRDs, admits no Activation for up to 30 s.
probe='{"apiVersion": "hone.dev/v1alpha1", "kind": "Activation", "metadata": {"name": "probe"}, "spec": {"revert": "none"}}'
for _ in {1..45}; do
  answer=$(kubectl --namespace hone-system create --dry-run=server --filename - <<<"$probe" 2>&1) || true
  [[ $answer == *paramKind* ]] || exit 0
  sleep 1
done
echo "$answer" >&2
exit 1
