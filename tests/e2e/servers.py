"""Real servers on loopback, for the binary cache and for bundles."""

import contextlib
import os
import shutil
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import needs, output, scratch_folder, wait_until

USER, PASSWORD = "uploader", "pw-0f9e8d7c6b5a"

NGINX_CONF = """
daemon off; master_process off; pid nginx.pid; error_log error.log; events {{}}
http {{
  access_log off; client_max_body_size 0;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  ssl_certificate cert.pem; ssl_certificate_key key.pem;
  server {{
    listen 127.0.0.1:{http}; listen 127.0.0.1:{https} ssl; root files;
    dav_methods PUT; create_full_put_path on; auth_basic_user_file htpasswd;
    location / {{ limit_except GET {{ auth_basic cache; }} }}
    location /private/ {{ auth_basic cache; }}
  }}
}}
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def serving(argv, ready, **options):
    server = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options)
    try:
        wait_until(lambda: server.poll() is not None or ready(), f"{argv[0]} to start")
        assert server.poll() is None, f"{argv[0]} ended at once"
        yield
    finally:
        server.kill()
        server.wait()


@dataclass
class Nginx:
    http: str
    https: str
    files: Path
    certificate: Path


@contextlib.contextmanager
def nginx():
    """Anyone reads, except below /private/. USER may PUT."""
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin") or pytest.skip("nginx is not installed")
    needs("openssl")
    http, https = free_ports(2)
    with scratch_folder() as folder:
        (folder / "files").mkdir()
        (folder / "htpasswd").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
        (folder / "nginx.conf").write_text(NGINX_CONF.format(http=http, https=https))
        output(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key.pem", "-out", "cert.pem",
                "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder)
        argv = [program, "-p", f"{folder}/", "-e", "error.log", "-c", "nginx.conf"]
        with serving(argv, (folder / "nginx.pid").exists):
            yield Nginx(f"http://127.0.0.1:{http}", f"https://127.0.0.1:{https}", folder / "files", folder / "cert.pem")


@contextlib.contextmanager
def minio(bucket):
    """Yields the endpoint of a server with that bucket, which only USER may use."""
    needs("minio", "curl")
    address = f"127.0.0.1:{free_ports(1)[0]}"

    def made_bucket():
        return subprocess.run(["curl", "-sf", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u",
                               f"{USER}:{PASSWORD}", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-X", "PUT",
                               f"http://{address}/{bucket}"], capture_output=True).returncode == 0

    with scratch_folder() as folder:
        env = {"HOME": str(folder), "MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD, "MINIO_UPDATE": "off",
               "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
        with serving([shutil.which("minio"), "server", "--quiet", "--address", address, folder / "data"], made_bucket,
                     env=env):
            yield f"http://{address}"
