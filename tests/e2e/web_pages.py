"""A loopback server for sources that change between requests."""

import contextlib
import http.server
import threading


@contextlib.contextmanager
def web_pages(answers, length=None):
    """Yields its URL. A path of `answers` gives its bodies in turn, and then the last again. `length` is a lie."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            bodies = answers[self.path]
            body = bodies.pop(0) if len(bodies) > 1 else bodies[0]
            self.send_response(200)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
