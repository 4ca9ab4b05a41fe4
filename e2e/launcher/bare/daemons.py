"""The command line of each daemon, with any configuration file that it names."""

import json

from e2e.launcher.bare import network, volumes
from e2e.launcher.bare.credentials import PKI
from e2e.launcher.bare.images import PAUSE
from e2e.launcher.places import AUDIT_LOG, AUDITED_IN_FULL, KUBECONFIG, STATE

CONTAINERD_SOCKET = "/run/containerd/containerd.sock"  # In the node's own /run.


def containerd() -> list[str]:
    config = f"""
        version = 2
        root = {json.dumps(str(STATE / "containerd"))}
        disabled_plugins = ["io.containerd.internal.v1.opt"]  # It would write to the machine's /opt.

        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{PAUSE}"
        # Root in a container or a small virtual machine often lacks these three.
        disable_apparmor = true
        disable_hugetlb_controller = true
        restrict_oom_score_adj = true

        # crun starts a container with a fraction of the work that runc does, and the tests start about a thousand.
        [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
        runtime_type = "io.containerd.runc.v2"
        options = {{BinaryName = "crun"}}

        [plugins."io.containerd.grpc.v1.cri".cni]
        bin_dir = "{network.PLUGINS}"
        conf_dir = {json.dumps(str(network.PLUGIN_CONFIG))}
    """
    return ["containerd", f"--config={_file('containerd.toml', config)}"]


def etcd() -> list[str]:
    # Its data ends with the node, so it need not wait for the disk.
    return ["etcd", f"--data-dir={STATE}/etcd", "--unsafe-no-fsync"]


def _audit_policy() -> str:
    writes = {"verbs": ["create", "update", "patch", "delete", "deletecollection"]}
    in_full = {
        "level": "RequestResponse",
        "namespaces": AUDITED_IN_FULL,
        "resources": [
            {"group": "", "resources": ["configmaps"]},
            {"group": "apps", "resources": ["deployments"]},
            {"group": "hone.dev"},
        ],
    }
    operator = {"level": "Metadata", "userGroups": ["system:serviceaccounts:hone-system"]}
    policy = {
        "omitStages": ["RequestReceived"],
        "omitManagedFields": True,
        "rules": [writes | in_full, writes | operator],
    }
    return json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy"} | policy)


def api_server() -> list[str]:
    return [
        "kube-apiserver",
        f"--advertise-address={network.NODE_ADDRESS}",
        "--allow-privileged",
        "--audit-log-maxsize=100000",  # In megabytes. Readers of the log do not follow a rotation.
        f"--audit-log-path={AUDIT_LOG}",
        f"--audit-policy-file={_file('audit.json', _audit_policy())}",
        "--authorization-mode=Node,RBAC",
        f"--client-ca-file={PKI}/ca.crt",
        "--enable-priority-and-fairness=false",  # It has few clients, and the accounting is not free.
        "--etcd-servers=http://127.0.0.1:2379",
        # The estimate needs a later etcd than conda-forge has.
        "--feature-gates=SizeBasedListCostEstimate=false",
        f"--kubelet-client-certificate={PKI}/apiserver-kubelet-client.crt",
        f"--kubelet-client-key={PKI}/apiserver-kubelet-client.key",
        "--kubelet-preferred-address-types=InternalIP",
        "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
        f"--service-account-key-file={PKI}/sa.pub",
        f"--service-account-signing-key-file={PKI}/sa.key",
        f"--service-cluster-ip-range={network.SERVICE_RANGE}",
        f"--tls-cert-file={PKI}/apiserver.crt",
        f"--tls-private-key-file={PKI}/apiserver.key",
    ]


def controller_manager() -> list[str]:
    return [
        "kube-controller-manager",
        f"--flex-volume-plugin-dir={STATE}/volume-plugins",
        f"--kubeconfig={STATE}/controller-manager.conf",
        "--kube-api-burst=200",
        "--kube-api-qps=100",
        "--leader-elect=false",
        f"--pv-recycler-pod-template-filepath-hostpath={_file('recycler.json', json.dumps(volumes.RECYCLER))}",
        f"--root-ca-file={PKI}/ca.crt",
        f"--service-account-private-key-file={PKI}/sa.key",
        "--use-service-account-credentials",
    ]


def scheduler() -> list[str]:
    return ["kube-scheduler", f"--kubeconfig={STATE}/scheduler.conf", "--leader-elect=false"]


def kubelet() -> list[str]:
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": f"{PKI}/ca.crt"}},
        "cgroupDriver": "cgroupfs",
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "resolvConf": "",
        "volumePluginDir": f"{STATE}/volume-plugins",
        # The disk and memory are the machine's to manage, and an image once collected could not be pulled again.
        "evictionHard": dict.fromkeys(("imagefs.available", "memory.available", "nodefs.available"), "0%"),
        "failSwapOn": False,
        "imageGCHighThresholdPercent": 100,
        # These let the kubelet carry on where it is denied a privilege.
        "featureGates": {"KubeletInUserNamespace": True},
        "oomScoreAdj": 0,
    }
    return [
        "kubelet",
        f"--config={_file('kubelet.json', json.dumps(config))}",
        "--housekeeping-interval=1m",  # Of each container's statistics, which nothing here reads.
        f"--kubeconfig={STATE}/kubelet.conf",
        f"--node-ip={network.NODE_ADDRESS}",
    ]


def proxy() -> list[str]:
    return [
        "kube-proxy",
        f"--cluster-cidr={network.POD_RANGE}",
        "--conntrack-max-per-core=0",  # The table's size is the machine's setting, not the namespace's.
        f"--kubeconfig={KUBECONFIG}",
        "--oom-score-adj=0",
    ]


def _file(name: str, content: str) -> str:
    (STATE / name).write_text(content)
    return str(STATE / name)
