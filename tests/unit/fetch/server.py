"""Loopback servers for the fetch tests: `server.py FOLDER LOG` prints an HTTP port and an FTP port.

/ok/NAME serves FOLDER/NAME; another first component picks a way to misbehave. The HTTP port is also a proxy that
answers from FOLDER. Each request is a line of LOG.
"""
import base64
import contextlib
import hashlib
import http.server
import pathlib
import select
import socket
import socketserver
import sys
import threading
import urllib.parse

FOLDER, LOG = map(pathlib.Path, sys.argv[1:])
seen = {}


class Http(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        if length != "none":
            self.send_header("Content-Length", str(length or len(body)))
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def send_file(self, data, ranges=True, cut=False):
        tag = '"%s"' % hashlib.sha256(data).hexdigest()
        headers = {"ETag": tag, "Content_Type": "text/html"}
        status = 200
        if ranges and "Range" in self.headers and self.headers.get("If-Range", tag) == tag:
            start = int(self.headers["Range"][6:-1])
            headers["Content_Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            status, data = 206, data[start:]
        self.reply(status, data[:len(data) // 2] if cut else data, len(data), **headers)

    def do_GET(self):
        with LOG.open("a") as log:
            print(self.path, self.headers.get("Range", ""), file=log)
        mode, _, name = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path)[1:].partition("/")
        first = seen.setdefault(self.path, self) is self
        file = FOLDER / name / "index.html" if (FOLDER / name).is_dir() else FOLDER / name
        data = file.read_bytes() if file.is_file() else None
        if mode == "silent":
            self.rfile.read()
        elif mode == "drip":
            self.reply(200, b"", "none")
            with contextlib.suppress(OSError):
                while not select.select([self.connection], [], [], 0.02)[0]:
                    self.wfile.write(b"x")
        elif mode == "html":
            self.reply(200, b"\n<!DOCTYPE html><html><body>Please log in</body></html>")
        elif mode == "down" or (mode == "busy" and first):
            self.reply(503)
        elif mode == "moved":
            self.reply(302, Location="/ok/" + name)
        elif mode == "cookie" and "seen=1" not in self.headers.get("Cookie", ""):
            self.reply(302, Location=self.path, Set_Cookie="seen=1; path=/")
        elif mode == "tofile":
            self.reply(302, Location=file.as_uri())
        elif mode == "loop":
            self.reply(302, Location=self.path)
        elif mode == "private" and self.headers["Authorization"] != "Basic " + base64.b64encode(b"me:hush").decode():
            self.reply(401)
        elif data is None:
            self.reply(404)
        elif mode == "unsized":
            self.reply(200, data[:len(data) // 2], "none")
        elif mode == "changed" and first:
            self.send_file(data[::-1], cut=True)
        else:
            cut = mode == "broken" or (mode in ("cut", "norange") and first)
            self.send_file(data, ranges=mode not in ("norange", "broken"), cut=cut)


class Ftp(socketserver.StreamRequestHandler):
    def say(self, line):
        self.wfile.write(line.encode() + b"\r\n")

    def handle(self):
        self.say("220 ready")
        with socket.create_server(("127.0.0.1", 0)) as passive:
            for line in self.rfile:
                verb, _, name = line.decode().strip().partition(" ")
                if verb == "EPSV":
                    self.say(f"229 (|||{passive.getsockname()[1]}|)")
                elif verb in ("SIZE", "RETR") and not (FOLDER / name).is_file():
                    self.say("550 no such file")
                elif verb == "SIZE":
                    self.say(f"213 {(FOLDER / name).stat().st_size}")
                elif verb == "RETR":
                    self.say("150 sending")
                    with passive.accept()[0] as connection:
                        connection.sendall((FOLDER / name).read_bytes())
                    self.say("226 sent")
                else:
                    self.say({"USER": "230 in", "PWD": '257 "/"', "QUIT": "221 bye"}.get(verb, "200 ok"))


web = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Http)
ftp = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Ftp)
print(web.server_address[1], ftp.server_address[1], flush=True)
threading.Thread(target=ftp.serve_forever, daemon=True).start()
web.serve_forever()
