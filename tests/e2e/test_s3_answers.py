"""What S3 answers when something is wrong, from a server of our own."""

import contextlib
import http.server
import threading

import pytest

from harness import V2, needs, output

KEYS = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "a-long-secret"}


@contextlib.contextmanager
def bucket(refuse):
    """`refuse` gives a request's status, code and headers, or None to serve it. Yields the options for bld."""
    files = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self):
            given = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, code, headers = refuse() or (200, "", {})
            if status == 200 and self.command == "PUT":
                files[self.path] = given
            elif status == 200 and self.path not in files:
                status, code = 404, "NoSuchKey"
            body = f"<Error><Code>{code}</Code></Error>".encode() if code else files[self.path] * (not given)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = answer

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield "--cache", f"s3://builds?endpoint=http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("answer, cause", [
    ((301, "PermanentRedirect", {"x-amz-bucket-region": "eu-west-2"}), "set region=eu-west-2"),
    ((400, "ExpiredToken", {}), "AWS_SESSION_TOKEN has expired"),
    ((403, "RequestTimeTooSkewed", {}), "clock is wrong"),
    ((403, "SignatureDoesNotMatch", {}), "check AWS_ACCESS_KEY_ID")])
def test_an_error_gets_its_cause(project, answer, cause):
    project.spec("pkg")
    project.bld("cache", "keygen", "site")
    with bucket(lambda: answer) as cache:
        assert cause in project.bld("build", "pkg", *cache, env=KEYS).stderr
        assert cause in project.bld("cache", "push", "pkg", "--key", "site.key", *cache, env=KEYS, status=1).stderr


def test_a_key_that_may_not_be_listed_is_a_plain_miss(project):
    project.spec("pkg")
    with bucket(lambda: (403, "AccessDenied", {})) as cache:
        assert "warning" not in project.bld("build", "pkg", *cache, env=KEYS).stderr


def test_it_slows_down_and_goes_on(project):
    project.spec("pkg", install="echo 1 > %i/file")
    project.build("pkg")
    project.bld("cache", "keygen", "site")
    requests = iter(range(1000))
    with bucket(lambda: (503, "SlowDown", {}) if next(requests) % 5 < 4 else None) as cache:
        project.bld("cache", "push", "pkg", "--key", "site.key", *cache, env=KEYS)
        built = project.build("pkg", "--root", "second", "--trust", "site.pub", *cache, env=KEYS)
    assert built == {("pkg", V2): "downloaded"}


def test_an_old_libcurl_is_named(project):
    needs("cc")
    source = project.write("old.c", """
        #include <curl/curl.h>
        curl_version_info_data *curl_version_info(CURLversion age) {
          static curl_version_info_data old = {.version = "7.76.1", .version_num = 0x074c01};
          return &old;
        }
    """)
    output(["cc", "-shared", "-fPIC", source, "-o", project.folder / "old.so"])
    project.spec("pkg")
    with bucket(lambda: None) as cache:
        refusal = project.bld("plan", "pkg", *cache, env={**KEYS, "LD_PRELOAD": project.folder / "old.so"}, status=2)
    assert "libcurl 7.76.1 cannot sign" in refusal.stderr
