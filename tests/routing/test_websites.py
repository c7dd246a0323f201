import pytest

from tokentrail.model import domains
from tokentrail.model.domains import is_shared_host, owner_domain
from tokentrail.model.errors import UsageError
from tokentrail.model.page_url import normalise_url
from tokentrail.platforms.routing import route


@pytest.fixture
def lists_file(tmp_path):
    yield tmp_path / "domains.txt"
    domains._lists.cache_clear()


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("axiom.trade/t/1", "web_tool"),
        ("bags.fm/abc", "web_directory"),
        ("moonshot.com", "web_directory"),
        ("pinterest.com/pin/1", "web_social"),
        ("truthsocial.com/@cat", "web_social"),
        ("truthsocial.com/@cat/113000000000000000", "web_social_post"),
        ("docs.google.com/document/d/1", "web_reference"),
        ("medium.com/@cat/a-post", "web_reference"),
        ("help.x.com/en/rules", "web_reference"),
        ("science.nasa.gov", "web_reference"),
        ("explorer.solana.com/tx/1", "web_tool"),
        ("notbbc.com", "web_site"),
        ("bbc.com.moonbox.com", "web_site"),
        ("cat.github.io", "web_site"),
        ("cat.substack.com", "web_site"),
        ("cat.co.za", "web_site"),
    ],
)
def test_kinds(value, kind):
    assert route(value).source_type == kind


@pytest.mark.parametrize(
    ("host", "domain", "shared"),
    [
        ("app.cat.co.uk", "cat.co.uk", False),
        ("cat.vercel.app", "cat.vercel.app", True),
        ("www.a.grok.me", "a.grok.me", True),
        ("www.cat.substack.com", "cat.substack.com", True),
        ("www.substack.com", "substack.com", False),
        ("cat.rf.gd", "cat.rf.gd", True),
        ("www.cat.space.z.ai", "cat.space.z.ai", True),
        ("chat.z.ai", "z.ai", False),
        ("cat.blog.jp", "cat.blog.jp", True),
        ("www.cat.xn--55qx5d.cn", "cat.xn--55qx5d.cn", False),
        ("127.0.0.1", "127.0.0.1", False),
        ("localhost", "localhost", False),
    ],
)
def test_owners(host, domain, shared):
    assert (owner_domain(host), is_shared_host(host)) == (domain, shared)


def test_two_sites_on_one_host_share_nothing():
    cat, dog = route("cat.vercel.app"), route("dog.vercel.app")
    assert cat.target != dog.target
    assert cat.domain != dog.domain


def test_normalising_keeps_what_carries_meaning():
    assert normalise_url("http://www.moonbox.com/?p=1&utm_medium=x") == "https://moonbox.com/?p=1"
    assert normalise_url("http://127.0.0.1:81/a/") == "http://127.0.0.1:81/a"
    assert normalise_url("mailto:cat@moonbox.com") is None
    assert normalise_url("/relative") is None


def test_a_user_s_lists_change_the_kind_but_not_the_target(lists_file):
    before = route("app.moonbox.com/cat")
    lists_file.write_text("[tool]\nhttps://www.MoonBox.com/ # ours\n[site]\nbbc.com\n[shared]\nhostly.io\n")
    domains.extend_lists(lists_file)
    after = route("app.moonbox.com/cat")
    assert (before.source_type, after.source_type, after.target) == ("web_site", "web_tool", before.target)
    assert route("bbc.com").source_type == "web_site"
    assert route("cat.hostly.io").domain == "cat.hostly.io"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("moonbox.com", "line 1.*must stand under"),
        ("[tool]\nmoonbox.com\nmoonbox.com/cat", "line 3.*not a domain"),
    ],
)
def test_a_bad_list_names_its_fault_and_adds_nothing(lists_file, text, cause):
    if text:
        lists_file.write_text(text)
    with pytest.raises(UsageError, match=cause):
        domains.extend_lists(lists_file)
    assert route("moonbox.com").source_type == "web_site"
