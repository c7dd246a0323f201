"""What each recorded reply must give. The replies belong to other people and lie outside the project."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.platforms import made_up as m
from tests.platforms.rig import INSTAGRAM, REDDIT, TIKTOK_PROFILES, TIKTOK_VIDEOS
from tests.support.shared import shared_path

RESPONSES = shared_path("data/responses")


@dataclass
class Case:
    file: str
    provider: str
    url: str
    path: str
    status: str
    expected: dict | str
    """Each object's key with some of its fields, or a part of the reason."""
    wrap: Callable | None = None
    """Makes the provider's reply from a file that holds only a part of it, or Reddit's own wrapping."""
    beside: dict = field(default_factory=dict)
    """Other replies that the read needs, by path."""

    def body(self):
        body = (RESPONSES / self.file).read_bytes()
        if self.wrap is None:
            return body
        wrapped = self.wrap(json.loads(body))
        return (wrapped if isinstance(wrapped, str) else json.dumps(wrapped)).encode()

    def serve(self, rig, body=None):
        folder, name = self.file.split("/")
        lines = (RESPONSES / folder / "index.jsonl").read_text().splitlines()
        [sent] = [line for line in map(json.loads, lines) if line["file"] == name]
        for path, other in self.beside.items():
            rig.reply(path, other)
        body = self.body() if body is None else body
        rig.reply(self.path, body, sent["status"], sent["content_type"], sent.get("headers"))


def telegram(file, name, status, expected, path=None, **options):
    url, path = f"t.me/{name}", f"/telegram/{path or name}"
    return Case(f"telegram/{file}", "telegram", url, path, status, expected, **options)


def vxtwitter(file, handle, status, expected):
    return Case(f"vxtwitter/{file}", "vxtwitter", f"x.com/{handle}", f"/vxtwitter/{handle}", status, expected)


def youtube(file, url, resource, status, expected):
    return Case(f"youtube/{file}", "youtube-api", url, f"/youtube-api/{resource}", status, expected)


def github(file, name, status, expected, path=None, **options):
    path = path or f"/{'repos' if '/' in name else 'users'}/{name}"
    return Case(
        f"github/{file}", "github", f"github.com/{name}", f"/github{path}", status, expected, **options
    )


def discord(file, status, expected):
    return Case(f"discord/{file}", "discord", "discord.gg/code", "/discord/invites/code", status, expected)


def instagram(file, path, status, expected):
    return Case(
        f"apify-instagram/{file}", "apify-instagram", f"instagram.com/{path}", INSTAGRAM, status, expected
    )


def paid_tiktok(file, path, status, expected):
    actor = TIKTOK_VIDEOS if "/video/" in path else TIKTOK_PROFILES
    return Case(f"apify-tiktok/{file}", "apify-tiktok", f"tiktok.com/{path}", actor, status, expected)


def paid_reddit(file, id, status, expected):
    return Case(f"apify-reddit/{file}", "apify-reddit", f"redd.it/{id}", REDDIT, status, expected)


def archived_post(file, id, status, expected):
    """Arctic Shift serves Reddit's own objects in a bare list."""

    def wrap(listings):
        return {"data": [listings[0]["data"]["children"][0]["data"]]}

    return Case(
        f"reddit/{file}", "arctic-shift", f"redd.it/{id}", "/arctic-shift/posts/ids", status, expected, wrap
    )


def tiktok_counts(*counts):
    names = ("playCount", "diggCount", "commentCount", "shareCount", "collectCount", "repostCount")
    return dict(zip(names, counts, strict=True))


def tiktok_audience(*counts):
    names = ("followerCount", "followingCount", "heartCount", "videoCount", "friendCount")
    return dict(zip(names, counts, strict=True))


SERVED = {"/telegram/telegram": m.telegram_card()}
A3 = "6806030056956251397"
A3_URL = f"tiktok.com/@a3noticias/video/{A3}"
RICK = "youtu.be/dQw4w9WgXcQ"
PBS = "UC7_gcs09iThXybpVgjHZ_7g"

CASES = [
    telegram("channel_full_page.html", "diaboxapp", "ok", {
        "telegram:@diaboxapp": {"subtype": "channel", "name": "DiaBox", "metrics_latest": {"members": 5012}}}),
    telegram("channel_verified.html", "durov", "ok", {
        "telegram:@durov": {"data": {"verified": True}, "description": "Founder of Telegram.",
                            "metrics_latest": {"members": 10299929}}}),
    telegram("channel_feed_s_page.html", "ai_news_official", "ok", {
        "telegram:1532425936": {"handle": "ai_news_official", "created_at": "2023-02-14T19:09:12Z"}},
        path="s/ai_news_official", beside={"/telegram/ai_news_official": m.telegram_card(feed=True)}),
    telegram("group.html", "pythontelegrambotgroup", "ok", {
        "telegram:@pythontelegrambotgroup": {
            "subtype": "group", "name": ">>> telegram.Bot()", "metrics_latest": {"members": 9844, "online": 731},
            "outbound_urls": ["https://t.me/pythontelegrambottalk", "https://python-telegram-bot.org"]}}),
    telegram("bot.html", "botfather", "ok", {
        "telegram:@botfather": {"display_name": "BotFather", "data": {"type": "bot", "verified": True},
                                "metrics_latest": {"monthly_users": 7391905}}}),
    telegram("user.html", "botsupport", "ok", {
        "telegram:@botsupport": {"data": {"type": "user", "verified": True}, "metrics_latest": None}}),
    telegram("missing.html", "qz7k2v9m4p1w8n3x5c6b", "not_found", "nobody", beside=SERVED),
    telegram("post_embed.html", "universitetmiet/6062", "ok", {
        "telegram:1111476530/6062": {
            "published_at": "2024-11-05T07:19:27Z", "metrics_latest": {"views": 2380, "reactions": 67},
            "outbound_urls": ["http://miet.ru/news/168259"]},
        "telegram:1111476530": {"name": "НИУ МИЭТ"}}),
    telegram("post_page_without_embed.html", "teslahunt/15513", "blocked", "does not show", beside=SERVED),

    vxtwitter("user_trimmed.json", "elonmusk", "ok", {"x:44196397": {"created_at": "2009-06-02T20:12:29Z"}}),
    vxtwitter("user_all_fields.json", "examplecoin", "ok", {"x:2064938125785505001": {
        "bio": "A made-up coin", "observed_at": "2026-10-19T12:00:00Z", "metrics_at": "2026-10-19T12:00:00Z"}}),
    vxtwitter("user_suspended.json", "cat", "suspended", "suspended"),
    vxtwitter("user_not_found.json", "zq8x7v2kq9w1", "error", "not found"),
    vxtwitter("upstream_failed.json", "examplecoin", "error", "could not read X"),

    discord("invite_vanity.json", "ok", {"discord:267624335836053506": {"name": "Python"}}),
    discord("invite_with_inviter.json", "ok", {"discord:807245652072857610": {
        "description": None, "created_at": "2021-02-05T13:46:01.353000Z",
        "metrics_latest": {"approximate_member_count": 50639, "approximate_presence_count": 4696}}}),
    discord("invite_unknown.json", "not_found", "no such invite"),
    discord("error_429.json", "waits", "429"),

    youtube("videos_one_rick_astley.json", RICK, "videos", "ok", {
        "youtube:dQw4w9WgXcQ": {
            "published_at": "2009-10-25T06:57:33Z",
            "metrics_latest": {"viewCount": 1797334643, "likeCount": 19280948, "commentCount": 2445482}},
        "youtube:UCuAXFkgsw1L7xaCfnd5JJOw": {"display_name": "Rick Astley"}}),
    youtube("videos_batch_of_two.json", "youtu.be/GvgqDSnpRQM", "videos", "ok", {
        "youtube:GvgqDSnpRQM": {"metrics_latest": {"viewCount": 2653344, "likeCount": 1152, "commentCount": 123}},
        "youtube:UCvceBgMIpKb4zK1ss-Sh90w": {}}),
    youtube("channels_batch_of_two.json", "youtube.com/channel/UC_x5XG1OV2P6uZZ5FSM9Ttw", "channels", "ok", {
        "youtube:UC_x5XG1OV2P6uZZ5FSM9Ttw": {
            "handle": "googledevelopers",
            "metrics_latest": {"subscriberCount": 2260000, "videoCount": 5652, "viewCount": 208790084}}}),
    youtube("channels_one_epoch_published_at.json", "youtube.com/@youtube", "channels", "ok", {
        "youtube:UCBR8-60-B28hp2BmDPdntcQ": {"handle": "youtube", "created_at": None}}),
    youtube("videos_not_found_empty_items.json", RICK, "videos", "not_found", "no such video"),
    youtube("channels_not_found_no_items_key.json", "youtube.com/user/cats", "channels", "not_found", "no such"),
    youtube("error_400_key_invalid.json", RICK, "videos", "waits", "rejects youtube_key"),
    youtube("error_403_quota_exceeded.json", RICK, "videos", "waits", "quota"),
    Case("youtube/oembed_video.json", "youtube-oembed", "youtu.be/eiHXASgRTcA", "/youtube/oembed", "ok", {
        "youtube:eiHXASgRTcA": {"text": {"primary": "Noisy kittens waiting for dinner!", "body": None},
                                "metrics_latest": None},
        "youtube:@smshdchrb": {"identity": "inferred", "handle": "smshdchrb"}}),
    Case("youtube/feed_channel_pbs_space_time.xml", "youtube-feed", f"youtube.com/channel/{PBS}",
         "/youtube/feeds/videos.xml", "ok", {f"youtube:{PBS}": {"display_name": "PBS Space Time", "created_at": None}}),

    Case("tiktok/page_video_a3noticias.html", "tiktok-page", A3_URL, "/tiktok/*", "ok", {
        f"tiktok:{A3}": {"published_at": "2020-03-19T21:12:41Z", "tags": ["AplausoSanitario", "QuédateEnCasa"],
                         "metrics_latest": tiktok_counts(260800, 12000, 252, 205, 157, 0)},
        "tiktok:6746247246012892166": {"handle": "a3noticias", "created_at": None, "metrics_latest": None}}),
    Case("tiktok/page_profile_userinfo_part.json", "tiktok-page", "tiktok.com/@oddanimalspecimens", "/tiktok/*", "ok", {
        "tiktok:6976999329680589829": {"metrics_latest": tiktok_audience(4001943, 9, 77615151, 178, 6)}},
        wrap=lambda info: m.tiktok_page("user", userInfo=info)),
    Case("tiktok/page_video_deleted.html", "tiktok-page", A3_URL, "/tiktok/*", "not_found", "deleted"),
    Case("tiktok/oembed_video_a3noticias.json", "tiktok-oembed", A3_URL, "/tiktok-oembed", "ok", {
        f"tiktok:{A3}": {"published_at": "2020-03-19T21:12:38Z", "metrics_latest": None},
        "tiktok:@a3noticias": {"identity": "inferred", "display_name": "Antena 3 Noticias"}}),
    Case("tiktok/oembed_error_400.json", "tiktok-oembed", A3_URL, "/tiktok-oembed", "blocked", "does not say"),

    paid_tiktok("video_by_url_hackclub.json", "@/video/7653880597500218645", "ok", {
        "tiktok:7653880597500218645": {"metrics_latest": tiktok_counts(860, 52, 6, 3, 2, 0)},
        "tiktok:7648477490344084497": {"metrics_latest": tiktok_audience(140, 6, 9010, 15, 4)}}),
    paid_tiktok("video_by_url_fields_cut.json", "@other/video/7695809602486603030", "ok", {
        "tiktok:7695809602486603030": {"published_at": "2026-10-12T15:00:00Z"},
        "tiktok:@borasburger": {"identity": "inferred", "metrics_latest": None}}),
    paid_tiktok("profile_latest_videos.json", "@meenitech", "ok", {
        "tiktok:7337708524620203026": {"outbound_urls": ["https://linktr.ee/meenitech"]}}),
    paid_tiktok("item_error_post_not_found.json", "@x/video/1", "error", "not found or private"),
    paid_tiktok("item_error_profile_private.json", "@someuser", "blocked", "private"),
    paid_tiktok("error_400_charge_cap_too_low.json", "@x/video/1", "waits", "allowed minimum"),

    instagram("post_image_natgeo.json", "p/DZxvMgyH8yR", "ok", {
        "instagram:DZxvMgyH8yR": {
            "published_at": "2026-06-20T10:00:04Z", "mentions": ["carstenpeter"],
            "metrics_latest": {"likesCount": 55952, "commentsCount": 110,
                               "videoPlayCount": None, "videoViewCount": None}},
        "instagram:787132": {"handle": "natgeo"}}),
    instagram("reel_nasawebb.json", "reel/DZN3mhZBQ_Q", "ok", {
        "instagram:DZN3mhZBQ_Q": {"stub": False}, "instagram:549313808": {"handle": "nasawebb"}}),
    instagram("reel_null_view_count.json", "reel/DeJXD3MKitp", "ok", {"instagram:DeJXD3MKitp": {
        "metrics_latest": {"likesCount": 1123, "commentsCount": 16, "videoPlayCount": 51211, "videoViewCount": None}}}),
    instagram("profile_details_nasa.json", "NASA", "ok", {"instagram:528817151": {
        "outbound_urls": ["https://www.nasa.gov/"],
        "metrics_latest": {"followersCount": 104423132, "followsCount": 92, "postsCount": 4888}}}),
    instagram("item_error_not_found.json", "p/AAAAAAAAAAA", "not_found", "does not exist"),
    instagram("item_error_no_items.json", "nasa", "blocked", "Empty or private"),
    instagram("error_403_monthly_limit.json", "nasa", "skipped_paid", "out of credit"),

    paid_reddit("post_video.json", "1vf8x6i", "ok", {
        "reddit:t3_1vf8x6i": {
            "observed_at": "2026-09-02T19:42:28.011000Z", "media_urls": ["https://v.redd.it/lhfsdmqdqchh1"],
            "metrics_latest": {"upVotes": 12619, "commentsCount": 79, "numCrossposts": 2}},
        "reddit:t5_2qh1o": {"metrics_latest": {"subscribers": 37867375}},
        "reddit:t2_926hw2jg": {"handle": "Wildly_Immature"}}),
    paid_reddit("post_text_older_build.json", "1q67vnc", "ok", {
        "reddit:t3_1q67vnc": {"outbound_urls": [],
                              "metrics_latest": {"upVotes": 2, "commentsCount": 28, "numCrossposts": None}},
        "reddit:t5_5bfqr1": {"metrics_latest": None}, "reddit:t2_laq41cpbe": {}}),
    paid_reddit("error_401_invalid_token.json", "abc12", "waits", "rejects apify_token"),
    paid_reddit("error_408_run_timeout.json", "abc12", "error", "run-timeout-exceeded"),
    paid_reddit("error_429_rate_limit.json", "abc12", "waits", "429"),
    Case("apify-reddit/post_video.json", "apify-reddit-listing", "reddit.com/r/aww", REDDIT, "ok", {
        "reddit:t5_2qh1o": {"name": "aww"}}),
    Case("apify-reddit/post_video.json", "apify-reddit-listing", "reddit.com/u/wildly_immature", REDDIT, "ok", {
        "reddit:t2_926hw2jg": {}}),

    archived_post("post_crosspost.json", "c27k6l", "ok", {
        "reddit:t3_c27k6l": {"parent": "reddit:t3_6vx01b"},
        "reddit:t5_huwh5": {}, "reddit:t2_31swllxf": {},
        "reddit:t3_6vx01b": {"metrics_latest": {"upVotes": 1, "commentsCount": 1, "numCrossposts": 7}},
        "reddit:t5_2t5o6": {}, "reddit:t2_yzws0": {}}),
    archived_post("post_link_with_text.json", "1kh35wk", "not_found", {
        "reddit:t3_1kh35wk": {"status": "not_found", "outbound_urls": ["https://praw.readthedocs.org/en/stable/"]},
        "reddit:t5_2qh23": {"status": "ok"}, "reddit:t2_6hk60": {"status": "ok"}}),
    Case("reddit/subreddit_about_announcements.json", "arctic-shift", "reddit.com/r/announcements",
         "/arctic-shift/subreddits/search", "ok", {
        "reddit:t5_2r0ij": {"created_at": "2009-06-17T16:28:21Z", "metrics_latest": {"subscribers": 47456009}}},
        wrap=lambda thing: {"data": [thing["data"]]}),
    Case("reddit/oembed_post.json", "reddit-oembed", "redd.it/7pfpeq", "/reddit-oembed", "ok", {
        "reddit:t3_7pfpeq": {"metrics_latest": None},
        "reddit:@r/investing": {"identity": "inferred"}, "reddit:@dennisrieves": {"identity": "inferred"}}),
    Case("reddit/error_403_forbidden.json", "reddit-oembed", "redd.it/7pfpeq", "/reddit-oembed", "blocked", "403"),
    Case("reddit/error_429_too_many_requests.html", "reddit-oembed", "redd.it/7pfpeq", "/reddit-oembed",
         "waits", "429"),

    github("repo_org_owned.json", "pygithub/pygithub", "ok", {
        "github:repository:3544490": {"published_at": "2012-02-25T12:53:47Z", "metrics_latest": {
            "stargazers_count": 7122, "forks_count": 1793, "subscribers_count": 111, "open_issues_count": 357}},
        "github:11288996": {"handle": "PyGithub", "metrics_latest": None}}),
    github("repo_fork.json", "enricomi/pygithub", "ok", {
        "github:repository:446365735": {"metrics_latest": {
            "stargazers_count": 0, "forks_count": 2, "subscribers_count": 0, "open_issues_count": 16}},
        "github:44700269": {}}),
    github("repo_renamed_301.json", "protoncoin/protoncoin", "ok", {"github:repository:7": {}, "github:7": {}},
           beside={"/github/repositories/112116543": m.GITHUB_REPOSITORY}),
    github("repo_renamed_target.json", "protoncoin/protoncoin", "ok", {
        "github:repository:112116543": {"url": "https://github.com/padima2/protoncoin"}, "github:40371652": {}}),
    github("user_person.json", "jacquev6", "ok", {"github:327146": {
        "created_at": "2010-07-09T06:10:06Z",
        "metrics_latest": {"followers": 98, "following": 62, "public_repos": 38, "public_gists": 18}}}),
    github("org_profile.json", "beaversoftware", "ok", {"github:21341965": {"bio": "BeaverSoftware writes software."}}),
    github("error_404_not_found.json", "cats/coin", "not_found", "missing"),
    github("error_451_dmca.json", "cats/coin", "suspended", "dmca"),
    github("error_403_blocked_tos.json", "cats/coin", "suspended", "tos"),
    github("error_403_rate_limit.json", "cats", "waits", "rate limit"),
]  # fmt: skip

NOT_READ = {
    "reddit/oauth_token.json": "Reddit's own API",
    "reddit/user_about.json": "Reddit's own API",
    "reddit/error_404_subreddit_banned.json": "Reddit's own API",
    "reddit/share_link_301.html": "a short link",
}
