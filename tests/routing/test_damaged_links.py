import pytest

from tokentrail.model.handles import handle_as_link
from tokentrail.platforms.link_fields import link_values
from tokentrail.platforms.routing import route

ID = "2011523109871100000"


@pytest.mark.parametrize("mark", ["...", "…"])
@pytest.mark.parametrize(
    ("link", "target"),
    [
        (f"https://x.com/moth/status/{ID[:11]}", "x:profile:moth"),
        (f"https://x.com/i/status/{ID[:18]}", "x:other:/i/status"),
        (f"https://x.com/moth/status/{ID}", f"x:tweet:{ID}"),
        (f"https://x.com/i/communities/{ID[:11]}", "x:other:/i/communities"),
        ("https://x.com/jack/status/20?s=2", "x:tweet:20"),
        ("https://www.tiktok.com/@moth/video/75533021", "tiktok:profile:moth"),
        ("https://www.instagram.com/p/C1aBc", "instagram:other:/p"),
        ("https://t.me/moth/12", "telegram:name:moth"),
    ],
)
def test_a_link_cut_by_an_ellipsis_is_no_post(link, target, mark):
    assert route(link + mark).target == target
    [(_, raw, found)] = link_values([], f"See {link}{mark} now")
    assert found.target == route(raw).target == target


@pytest.mark.parametrize(
    ("field", "value", "target"),
    [
        ("twitter", "Moth", "x:profile:moth"),
        ("twitter", "moth?s=21", "x:profile:moth"),
        ("twitter", f"moth/status/{ID}?s=46", f"x:tweet:{ID}"),
        ("twitter", f"/i/communities/{ID}", f"x:community:{ID}"),
        ("twitter", "x.com/moth", "x:profile:moth"),
        ("twitter", "https://t.me/moth", "telegram:name:moth"),
        ("twitter", "TBA", None),
        ("twitter", "i/nothing", None),
        ("telegram", "+AbCdEf123", "telegram:invite:AbCdEf123"),
        ("instagram", "moon.moth", "instagram:profile:moon.moth"),
    ],
)
def test_what_a_handle_field_holds(field, value, target):
    assert route(handle_as_link(value), field).target == target


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (f"https://nitter.example.org/moth/status/{ID}#m", f"x:tweet:{ID}"),
        ("https://d.vxinstagram.com/reel/C1aBcDeFgHi/", "instagram:post:C1aBcDeFgHi"),
        ("https://nitter.fun", "web:page:nitter.fun"),
        (f"https://x-com.fun/moth/status/{ID}", f"web:page:x-com.fun/moth/status/{ID}"),
    ],
)
def test_a_mirror_is_its_platform_and_a_lookalike_is_not(link, target):
    assert route(link).target == target
