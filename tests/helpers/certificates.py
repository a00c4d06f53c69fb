"""TLS certificates for servers on loopback."""

import subprocess

from helpers.system import find_executable


def create_certificates(directory, host="127.0.0.1"):
    """Write ca.crt, server.crt and server.key as mosquitto-tls(7) does: without key usage."""
    (directory / "server.ext").write_text(f"subjectAltName=IP:{host}\n")
    new_key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    for arguments in (
        f"req -x509 -extensions v3_ca {new_key} -keyout ca.key -out ca.crt -subj /CN=authority",
        f"req {new_key} -keyout server.key -out server.csr -subj /CN=server",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt "
        "-extfile server.ext",
    ):
        command = [find_executable("openssl"), *arguments.split()]
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
