"""Fixtures that spare tests of Chroma two costs which prove nothing. A `conftest.py` imports them."""

import psutil
import pytest


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, homes):
    """Each HTTP client would parse the whole CA bundle, though the tests' servers use no TLS."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(homes))


@pytest.fixture(autouse=True)
def only_our_processes(monkeypatch):
    """Each write to a folder looks for agents in every process. Only those that a test starts can be one."""
    monkeypatch.setattr(psutil, "process_iter", lambda: psutil.Process().children(recursive=True))
