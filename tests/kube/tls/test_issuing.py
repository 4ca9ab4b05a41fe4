from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store

from hone.kube.tls.issuing import renewed

HOSTS = ["hone.hone-system.svc", "10.96.0.7"]
START, DAY = datetime(2030, 1, 1, tzinfo=UTC), timedelta(days=1)


def verify(data, authorities, now, host=HOSTS[0]):
    """By the rules of the Web PKI, which are stricter than those of any client here."""
    policy = PolicyBuilder().store(Store(x509.load_pem_x509_certificates(authorities))).time(now)
    policy.build_server_verifier(x509.DNSName(host)).verify(x509.load_pem_x509_certificate(data["tls.crt"]), [])


def test_nothing_changes_until_a_month_before_the_certificate_expires():
    first = renewed({}, HOSTS, START)
    assert renewed(first, HOSTS, START + 59 * DAY) == first
    second = renewed(first, HOSTS, START + 61 * DAY)
    assert {key for key in first if first[key] != second[key]} == {"tls.crt", "tls.key"}


def test_through_two_changes_of_authority_a_client_whose_trust_is_almost_a_year_old_is_never_refused():
    data, bundles = {}, []
    for step in range(20 * 365 // 25):
        now = START + 25 * step * DAY
        data = renewed(data, HOSTS, now)
        bundles.append(data["ca.crt"])
        verify(data, bundles[max(0, step - 14)], now + 25 * DAY)
        verify(data, bundles[-1], now)
    assert [each.count(b"BEGIN") for each in dict.fromkeys(bundles)] == [1, 2, 1, 2, 1]


@pytest.mark.parametrize("days", [9 * 365, 10 * 365 - 20, 11 * 365])
def test_an_operator_that_was_off_for_years_issues_a_certificate_that_lasts(days):
    now = START + days * DAY
    data = renewed(renewed({}, HOSTS, START), HOSTS, now)
    verify(data, data["ca.crt"], now + 89 * DAY)


def test_a_new_address_gets_a_new_certificate_under_the_same_authority():
    first = renewed({}, HOSTS, START)
    verify(renewed(first, ["other.svc"], START), first["ca.crt"], START, "other.svc")


@pytest.mark.parametrize("key", ["ca.crt", "ca.key", "tls.crt", "tls.key"])
@pytest.mark.parametrize("damage", ["emptied", "cut", "swapped"])
def test_a_damaged_part_is_made_anew(key, damage):
    first, other = renewed({}, HOSTS, START), renewed({}, HOSTS, START)
    broken = first | {key: {"emptied": b"", "cut": first[key][:90], "swapped": other[key]}[damage]}
    mended = renewed(broken, HOSTS, START)
    assert mended[key] != broken[key]
    verify(mended, first["ca.crt"] if key.startswith("tls") else mended["ca.crt"], START)
