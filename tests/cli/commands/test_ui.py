import socket
import subprocess
import sys
import urllib.request
from pathlib import Path


def test_it_prints_only_its_url_and_ends_cleanly(proposals):
    command = [Path(sys.executable).with_name("hone"), "--local", "my state", "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            with urllib.request.urlopen(url) as response:
                assert "/runs/first" in response.read().decode()
        finally:
            server.terminate()
        out, err = server.communicate()
    assert (server.returncode, out, url.rpartition("=")[2] in err) == (0, "", False)


def test_a_port_in_use_and_a_missing_cluster_are_named(hone):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in hone.refused_as("NotSetUp", "ui", "--no-browser", "--port", taken.getsockname()[1])
    assert "add --local DIR" in hone.bare("ui", status=2).err
