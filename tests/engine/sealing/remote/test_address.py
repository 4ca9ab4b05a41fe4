import pytest

from hone.api.errors import NotAvailable, Unsafe
from hone.engine.sealing.remote.address import in_secret
from hone.local.records import folded
from tests.sources import secret


def folder(url="https://files.test/team", **keys):
    return in_secret(folded(secret(sourceUrl=url, **keys)))


@pytest.mark.parametrize(
    ("url", "keys", "expected"),
    [
        ("https://files.test/team", {}, "https://files.test/team/"),
        ("https://files.test/our team/\n", {}, "https://files.test/our%20team/"),
        ("s3://evals", {}, "https://evals.s3.us-east-1.amazonaws.com/"),
        ("s3://evals/team", {"AWS_REGION": "eu-west-1"}, "https://evals.s3.eu-west-1.amazonaws.com/team/"),
        ("s3://evals/", {"AWS_DEFAULT_REGION": "cn-north-1"}, "https://evals.s3.cn-north-1.amazonaws.com.cn/"),
        ("s3://our.evals/a=b/", {}, "https://s3.us-east-1.amazonaws.com/our.evals/a%3Db/"),
        ("s3://evals/team/", {"AWS_ENDPOINT_URL": "http://s3.test:9000/"}, "http://s3.test:9000/evals/team/"),
    ],
)
def test_a_path_is_added_to_the_address_as_to_a_folder(url, keys, expected):
    assert str(folder(url, **keys).url_of("-two/a b+c?d#e%.csv")) == expected + "-two/a%20b%2Bc%3Fd%23e%25.csv"


@pytest.mark.parametrize(
    "path",
    [
        *("..", "../x", "a/../../x", "a/..", "./x", "/x", "//other.test/x", "..\\x", "a\\..\\..\\x", "..;/x", ".. /x"),
        *(
            "%2e%2e/x",
            "%2E%2E%2Fx",
            "%252e%252e%252fx",
            "%2fx",
            "\uff0e\uff0e\uff0fx",
            "a\r\nHost: x",
            "a%00",
            "\ud800",
        ),
    ],
)
def test_no_path_leads_out_of_the_address(path):
    with pytest.raises(Unsafe, match="could lead out"):
        folder().url_of(path)


@pytest.mark.parametrize(
    "path", ["a..b.csv", "v1.2/..tasks.csv", ".hidden/x", "100%.csv", "https://other.test/x", "@x"]
)
def test_a_path_that_only_looks_odd_stays_under_the_address(path):
    assert str(folder().url_of(path)).startswith("https://files.test/team/")


@pytest.mark.parametrize(
    ("url", "keys", "refusal"),
    [
        ("", {"baseUrl": "https://hush.test"}, 'no key "sourceUrl"'),
        ("https://files.test/x?sig=hush", {}, "no query"),
        ("https://files.test/x?api-version=hush", {}, "no query"),
        ("https://:hush@files.test/", {}, "no password"),
        ("file:///hush", {}, "must look like"),
        ("s3://hush@evals/x", {}, "must look like"),
        ("s3://evals/../hush", {}, "cannot have"),
        ("s3://evals", {"accesskey": "hush"}, "AWS_ACCESS_KEY_ID"),
        ("s3://evals", {"endpoint": "https://hush.test"}, "AWS_ENDPOINT_URL"),
        ("s3://evals", {"AWS_SECRET_ACCESS_KEY": "hush"}, "needs both"),
        ("s3://evals", {"AWS_REGION": "hush.test/"}, "eu-west-1"),
        ("s3://evals", {"AWS_ENDPOINT_URL": "hush.test"}, "without the bucket"),
        ("https://files.test", {"AWS_ACCESS_KEY_ID": "hush"}, "with s3://"),
        ("https://files.test", {"token": "hush\nhush"}, "one line"),
        ("https://files.test", {"ca.crt": "hush"}, "PEM"),
    ],
)
def test_a_secret_that_cannot_work_is_refused_without_its_values(url, keys, refusal):
    with pytest.raises(NotAvailable, match=refusal) as raised:
        folder(url, **keys).tls()
    assert "hush" not in str(raised.value)
