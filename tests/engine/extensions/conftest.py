import subprocess

import pytest

from tests.support.extender import serving


@pytest.fixture
def extender():
    with serving() as server:
        yield server


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """Self-signed `server` and `client` pairs. The server's is for extender.test alone."""
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("server", "client"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            f"-subj /CN={name} -addext subjectAltName=DNS:extender.test "
            f"-keyout {name}.key -out {name}.crt"
        )
        try:
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        except FileNotFoundError:
            pytest.skip("openssl is needed to make certificates")
    return folder
