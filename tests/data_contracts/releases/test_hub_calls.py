import sys
import threading
from functools import partial

import pytest
from huggingface_hub import HfApi, close_session, constants, get_session, set_client_factory

from data_contracts.releases.hub_calls import ATTEMPTS, HubError, call_hub, current_client_factory
from tests.servers.loopback import Response


def test_a_silent_hub_times_out_also_on_a_client_that_the_library_makes_meanwhile(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.05)
    over = threading.Event()
    hub.intercept = lambda request: over.wait(30) and Response(status=500)

    def reconnect_and_ask():
        close_session()
        HfApi().dataset_info("lab/dogs")

    with pytest.raises(HubError, match="timed out"):
        call_hub("ask", reconnect_and_ask)
    over.set()
    assert len(hub.waits) == ATTEMPTS - 1


def test_other_users_of_the_library_keep_their_time_limits(hub):
    def limit():
        return get_session().get(hub.url).request.extensions["timeout"]["read"]

    assert (call_hub("ask", limit), limit()) == (constants.HF_HUB_DOWNLOAD_TIMEOUT, None)


def test_a_hub_that_stays_busy_is_not_asked_for_ever(hub):
    busy = Response({"error": "Cannot create repo: another conflicting operation is in progress"}, 409)
    hub.intercept = lambda request: len(hub.requests) < 50 and busy
    with pytest.raises(HubError, match="is busy"):
        call_hub("create it", partial(HfApi().create_repo, "lab/dogs", repo_type="dataset", exist_ok=True))
    assert len(hub.requests) == ATTEMPTS


def test_a_signed_url_is_not_shown():
    def fail():
        raise ConnectionError("Request error: (403 Forbidden), domain: http://127.0.0.1/xorb?Signature=secret")

    with pytest.raises(HubError, match="through Xet failed") as caught:
        call_hub("download", fail)
    assert "secret" not in str(caught.value)


def test_the_library_still_keeps_its_client_factory_under_the_private_name():
    def proxied():
        return before()

    before = current_client_factory()
    set_client_factory(proxied)
    try:
        assert current_client_factory() is proxied
    finally:
        set_client_factory(before)


def test_a_socks_proxy_without_its_package_is_an_error_that_names_the_package(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("all_proxy", "socks5://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "localhost")
    close_session()
    with pytest.raises(HubError, match="socksio"):
        call_hub("ask", partial(HfApi().dataset_info, "lab/dogs"))
