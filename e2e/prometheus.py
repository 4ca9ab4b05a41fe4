"""A real Prometheus that scrapes the operator, or other Services, through the API server's proxy."""

import contextlib
import json
import re
import socket
import subprocess
import time
import urllib.parse
import urllib.request

_SCRAPE_SECONDS = 0.5


@contextlib.contextmanager
def _running(command, ready):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield next(match for line in process.stdout if (match := re.search(ready, line)))
        finally:
            process.kill()


def _each_pod(namespaces, proxy):
    namespace, pod, port, number = (
        f"__meta_kubernetes_{each}"
        for each in ("namespace", "pod_name", "pod_container_port_name", "pod_container_port_number")
    )
    path = {"regex": "(.*);(.*);(.*)", "replacement": "/api/v1/namespaces/$1/pods/$2:$3/proxy/metrics"}
    return {
        "job_name": "pods",
        "scrape_interval": f"{round(1000 * _SCRAPE_SECONDS)}ms",
        "kubernetes_sd_configs": [
            {"role": "pod", "api_server": f"http://{proxy}", "namespaces": {"names": namespaces}}
        ],
        "relabel_configs": [
            {"source_labels": [port], "regex": "metrics", "action": "keep"},
            {"source_labels": [namespace, pod, number], "target_label": "__metrics_path__"} | path,
            {"source_labels": [namespace], "target_label": "namespace"},
            {"source_labels": [pod], "target_label": "pod"},
            {"replacement": proxy, "target_label": "__address__"},
        ],
    }


@contextlib.contextmanager
def scraping(folder, services=("hone-system/hone:metrics",), host="127.0.0.1", pods_of=()):
    """Yields a function that gives a query's first value, once the query has one. Its `url` is the server's.

    In the namespaces `pods_of`, it finds each pod that has a port named metrics, and labels its series with its name.
    """
    with socket.create_server((host, 0)) as free:
        address = f"{host}:{free.getsockname()[1]}"

    def value(query):
        url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": query})
        # Prometheus has no watch, so this asks once a scrape.
        for _ in range(round(60 / _SCRAPE_SECONDS)):
            with urllib.request.urlopen(url) as response:
                if result := json.load(response)["data"]["result"]:
                    return float(result[0]["value"][1])
            time.sleep(_SCRAPE_SECONDS)
        raise AssertionError(f"Prometheus never had a value for {query}")

    with _running(["kubectl", "proxy", "--port=0"], r"127\.0\.0\.1:\d+") as proxy:
        jobs = [
            {
                "job_name": name,
                "scrape_interval": f"{round(1000 * _SCRAPE_SECONDS)}ms",
                "metrics_path": f"/api/v1/namespaces/{namespace}/services/{name}/proxy/metrics",
                "static_configs": [{"targets": [proxy[0]]}],
            }
            for namespace, name in (each.split("/") for each in services)
        ]
        jobs += [_each_pod(pods_of, proxy[0])] if pods_of else []
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": jobs}))
        value.url = f"http://{address}"
        flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb"]
        with _running(["prometheus", *flags, f"--web.listen-address={address}"], "Server is ready"):
            yield value
