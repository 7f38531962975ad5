"""Serve a Piper voice on this machine as an OpenAI-compatible speech server.

    python examples/piper_server.py en_US-ljspeech-medium.onnx [PORT]

Run it with a Python that has Piper. Piper is under the GPL, and is no dependency of voxgauge.
Each sentence is sent as soon as it is ready.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from piper import PiperVoice


class SpeechHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/audio/speech":
            self.send_error(404)
            return
        voice = self.server.voice
        self.send_response(200)
        self.send_header("Content-Type", f"audio/pcm; rate={voice.config.sample_rate}")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for sentence in voice.synthesize(request["input"]):
            if samples := sentence.audio_int16_bytes:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(samples), samples))
        self.wfile.write(b"0\r\n\r\n")

    def log_request(self, *arguments):
        pass


if __name__ == "__main__":
    port = int(sys.argv[2]) if len(sys.argv) > 2 else 8880
    with ThreadingHTTPServer(("127.0.0.1", port), SpeechHandler) as server:
        server.voice = PiperVoice.load(sys.argv[1])
        print(f"Listening at http://localhost:{port}/v1", flush=True)
        server.serve_forever()
