"""Serves a folder on loopback, with the byte ranges that GDAL asks for. Prints its port."""

import http.server
import os
import sys
from pathlib import Path


class Ranges(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        path = Path(self.translate_path(self.path))
        if "Range" not in self.headers or not path.is_file():
            return super().do_GET()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = path.read_bytes()[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{path.stat().st_size}")
        self.send_header("Content-Length", len(part))
        self.end_headers()
        return self.wfile.write(part)

    def log_message(self, *arguments):
        pass


os.chdir(sys.argv[1])
with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
    print(server.server_port, flush=True)
    server.serve_forever()
