#!/usr/bin/env bash
# The whole path on a cluster, with plain kubectl. `make demo-cluster` runs it.
set -euo pipefail
cd "$(dirname "$0")/.."
step() { printf '\n== %s\n' "$1"; }
k() { echo "\$ kubectl $*" >&2; kubectl --namespace hone-demo "$@"; }
profile() { kubectl --namespace hone-demo get configmap router-profile -o 'jsonpath={.data}'; }

step "Install the chart and wait for the operator (about 15 seconds)"
bash e2e/install.sh
kubectl delete namespace hone-demo --ignore-not-found
kubectl create namespace hone-demo

step "Give Hone the profile and the tasks, and start a run"
k apply -f examples/router/profile.yaml
before=$(profile)
k create configmap router-tasks --from-file examples/router/tasks.csv
k label configmap router-tasks hone.dev/source=true
{
  sed 's/file: tasks.csv/configMapKeyRef: {name: router-tasks, key: tasks.csv}/' examples/router/run.yaml
  # The short form of the journey sets this.
  echo "${MEASUREMENT:+  measurement: $MEASUREMENT}"
} | k apply -f -
echo "Hone now tries candidates in pods, and measures the best on held-back tasks. This takes about 30 seconds."
k wait improvementrun/router --for condition=Ready --timeout 300s
k get improvementruns,candidates,proposals

step "Read the Proposal"
proposal=$(k get improvementrun/router -o 'jsonpath={.status.proposal}')
.venv/bin/hone --namespace hone-demo show "$proposal"

step "Approve it"
me=$(kubectl auth whoami -o 'jsonpath={.status.userInfo.username}')
k patch proposal "$proposal" --type merge -p '{"spec":{"review":{"decision":"approve","reviewer":"'"$me"'"}}}'
k wait "activation/$proposal" --for create --timeout 120s
k wait "activation/$proposal" --for condition=Ready --timeout 60s
[ "$(profile)" != "$before" ]
echo "The ConfigMap has changed."

step "Revert it"
k apply -f - <<YAML
apiVersion: hone.dev/v1alpha1
kind: Activation
metadata: {name: undo}
spec: {revert: $proposal}
YAML
k wait activation/undo --for condition=Ready --timeout 60s
k get activations
[ "$(profile)" = "$before" ]
echo "The ConfigMap is as it was, byte for byte."

step "The cluster is still up"
echo "Look around:  .venv/bin/python -m e2e.launcher exec kubectl --namespace hone-demo get hone"
echo "End it:       make cluster-down"
