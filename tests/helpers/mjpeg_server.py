"""A network camera on loopback."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2


class MjpegServer:
    """Serves `render_frame(index)` as a Motion JPEG stream, or as one JPEG for each request.

    While `is_down` is set, open streams end and new requests get status 503.
    """

    def __init__(self, render_frame, fps=30, is_snapshot=False, tls_context=None):
        self.render_frame, self.is_down, self.sent_count = render_frame, False, 0
        self.refused_count = 0
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    if camera.is_down:
                        camera.refused_count += 1
                        self.send_error(503)
                    elif is_snapshot:
                        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + camera.encode_part())
                    else:
                        self.send_stream()

            def send_stream(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                while not camera.is_down:
                    self.wfile.write(b"--frame\r\n" + camera.encode_part() + b"\r\n")
                    time.sleep(1 / fps)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls_context:
            self._server.socket = tls_context.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls_context else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/{'still.jpg' if is_snapshot else 'video.mjpg'}"

    def encode_part(self):
        jpeg = cv2.imencode(".jpg", self.render_frame(self.sent_count))[1].tobytes()
        self.sent_count += 1
        return f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n".encode() + jpeg

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_down = True
        self._server.shutdown()
        self._server.server_close()
