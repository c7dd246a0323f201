"""A made-up outside world: every provider, token source and site, answering for any id.

It always tells the truth. `Stage` adds launches and faults. `StandIn` serves the few providers that most tests need.
"""

import io
import random
import re
from base64 import b32decode
from datetime import UTC, datetime
from hashlib import shake_128
from html import escape

from aiohttp import web
from PIL import Image
from solders.pubkey import Pubkey

from tests.platforms import made_up
from tests.support.solana_node import PUMP, SolanaNode, metadata_uri
from tests.support.stand_in import number_of, site_page, x_post, x_user

KEYS = dict.fromkeys(("twitterapi_key", "apify_token", "youtube_key", "solanatracker_key"), "made-up-key")
PAID = KEYS | {"enable_paid": True, "daily_budget_usd": 1000}
SERIAL = re.compile(r"77\d{7}")
"""Each made-up link holds one, by which it is known in any request."""
LINKS = {
    # In a hundred, roughly as on tokens of 2025 and 2026.
    "https://x.com/cats/status/1900000000{}": 25,
    "https://x.com/cat{}": 18,
    "https://x.com/i/communities/1900000000{}": 17,
    "https://cat{}.com/": 22,
    "http://cat{}.xyz/blog/post": 3,
    "https://t.me/cat{}": 7,
    "https://t.me/cats/{}": 0.5,
    "https://www.tiktok.com/@cats/video/7400000000{}": 1.5,
    "https://www.tiktok.com/@cat{}": 0.5,
    "https://youtu.be/c{}0": 1,
    "https://www.youtube.com/@cat{}": 0.3,
    "https://www.instagram.com/p/C{}A/": 0.5,
    "https://www.instagram.com/cat{}/": 0.5,
    "https://www.reddit.com/r/cats/comments/{}/": 0.3,
    "https://www.reddit.com/r/cat{}/": 0.2,
    "https://github.com/cat{}/coin": 0.3,
    "https://discord.gg/cat{}": 0.3,
    "https://bit.ly/{}": 0.5,
}
_SHORTENERS = {
    "bit.ly",
    "t.co",
    "tinyurl.com",
    "vm.tiktok.com",
    "vt.tiktok.com",
    "goo.gl",
    "rb.gy",
    "shorturl.at",
}
_FEED = '<link rel="alternate" type="application/rss+xml" href="/feed.xml">'


def link(form, number):
    return form.format(770_000_000 + number)


def author_of(post):
    return f"fan{number_of(post) % 5000}"


def service_of(request):
    """The name that the recorder knows it by. Every site is `web`."""
    return request.path.split("/")[1] if request.host.startswith("127.0.0.1:") else "web"


class World:
    """`links` (by mint) overrides a token's made-up links. What `is_gone` says of an id, every provider says."""

    def __init__(self, is_gone=lambda id: False):
        self.links, self.recent = {}, []
        self.created, self.bad_files = {}, {}
        """By mint: its time and creator, and whether its metadata is `missing` or `broken`."""
        self.shown, self.hidden = {}, {}
        """By a link's serial: the mint that its page or post gives as its CA, and one that its page hides."""
        self.node = SolanaNode()
        self._is_gone = is_gone
        self._handles = {}

    async def answer(self, request):
        service = service_of(request)
        if service == "solana_ws":
            return await self.node.socket(request)
        if service == "solana_rpc" and "jsonParsed" not in await request.text():
            return await self.node.rpc(request)
        answer = getattr(self, "_" + re.sub(r"-\d+$", "", service).replace("-", "_"))
        body = await request.json() if request.method == "POST" else None
        reply = answer(request, request.path.rstrip("/").rpartition("/")[2], body)
        if isinstance(reply, str):
            return web.Response(text=reply, content_type="text/html")
        return reply if isinstance(reply, web.Response) else web.json_response(reply)

    def metadata(self, mint):
        chance = random.Random(mint)
        facts = {
            "name": f"Cat {mint[:5]}",
            "symbol": mint[:4].upper(),
            "image": metadata_uri(mint) + "/cat.png",
        }
        if mint in self.links:
            return facts | self.links[mint]
        for field in ("twitter", "website", "telegram")[: chance.choices(range(4), (10, 35, 44, 11))[0]]:
            number = chance.randrange(300 if chance.random() < 0.1 else 10_000_000)
            facts[field] = link(random.Random(number).choices(list(LINKS), list(LINKS.values()))[0], number)
        return facts

    # Token sources

    def _ipfs(self, request, name, body):
        if re.fullmatch(r"b[a-z2-7]{52}", name):
            mint = str(Pubkey(b32decode(name[1:].upper() + "====")))
            bad = {"missing": web.Response(status=404), "broken": web.Response(text='{"name": "Cat", "twi')}
            return bad.get(self.bad_files.get(mint), self.metadata(mint))
        return _image(request.path.partition("/ipfs/")[2])

    def _arweave(self, request, name, body):
        return _image(name)

    _irys = _arweave

    def _jupiter(self, request, name, body):
        mints = self.recent[::-1] if name == "recent" else request.query["query"].split(",")
        return [self._jupiter_row(mint) for mint in mints]

    def _jupiter_row(self, mint):
        facts = self.metadata(mint) if mint not in self.bad_files else {"name": "Cat", "image": None}
        row = {"id": mint, "icon": facts.pop("image"), **facts, "mcap": 4000.5, "holderCount": 3}
        for platform in ("tiktok", "instagram"):
            if platform in row.get("website", ""):
                row[platform] = row.pop("website")
        if mint in self.created:
            at, creator = self.created[mint]
            row |= {"dev": creator, "createdAt": datetime.fromtimestamp(int(at), UTC).isoformat()}
        return row

    def _solana_rpc(self, request, name, body):
        def account(mint):
            state = {"name": self.metadata(mint)["name"], "uri": metadata_uri(mint)}
            return {
                "data": {"parsed": {"info": {"extensions": [{"extension": "tokenMetadata", "state": state}]}}}
            }

        asked = body["params"][0]
        mints = asked[: len(asked) // 3]
        curve = {"owner": PUMP, "data": ["", "base64"]}
        accounts = [*map(account, mints), *[None] * len(mints), *[curve] * len(mints)]
        return {"jsonrpc": "2.0", "id": 1, "result": {"value": accounts}}

    def _dexscreener(self, request, name, body):
        return [{"baseToken": {"address": mint}} for mint in name.split(",")]

    def _geckoterminal(self, request, name, body):
        return web.json_response({"errors": [{"status": "404"}]}, status=404)

    def _solanatracker(self, request, name, body):
        if name == "search":
            return {"status": "success", "data": [], "hasMore": False}
        return {"tokens": {mint: {"token": {"mint": mint} | self.metadata(mint)} for mint in body["tokens"]}}

    # X

    def _x_user(self, name):
        if name.startswith("id:"):
            return x_user(self._handles.get(name[3:], "user" + name[3:][-10:]), id=name[3:])
        self._handles[str(number_of(name))] = name
        return x_user(name)

    def _author(self, post):
        return self._x_user(author_of(post))

    def _text(self, id):
        shown = (self.shown.get(serial) for serial in SERIAL.findall(id))
        return "All about a cat. " * 8 + "".join(f"CA: {mint}" for mint in shown if mint)

    def _fxtwitter(self, request, name, body):
        if self._is_gone(self._handles.get(name.removeprefix("id:"), name)):
            return web.json_response({"code": 404, "message": "NOT_FOUND"}, status=404)
        if "/status/" in request.path:
            return {"code": 200, "status": x_post(name, self._author(name), text=self._text(name))}
        return {"code": 200, "user": self._x_user(name)}

    def _syndication(self, request, name, body):
        if self._is_gone(id := request.query["id"]):
            return {} if number_of(id) % 2 else web.Response(status=404)
        author = self._author(id)
        user = {"id_str": author["id"], "screen_name": author["screen_name"]}
        return {
            "__typename": "Tweet",
            "id_str": id,
            "text": self._text(id),
            "user": user,
            "favorite_count": 1,
        }

    def _vxtwitter(self, request, name, body):
        if self._is_gone(name):
            return web.json_response({"error": "User not found."}, status=404)
        user = self._x_user(name)
        return {
            "id": int(user["id"]),
            "screen_name": name,
            "name": name,
            "followers_count": user["followers"],
        }

    def _x_oembed(self, request, name, body):
        url = request.query["url"]
        return web.Response(status=404) if self._is_gone(_last(url)) else {"url": url, "html": "<a></a>"}

    def _twitterapi(self, request, name, body):
        def user(found):
            return {"id": found["id"], "userName": found["screen_name"], "followers": 10}

        (asked,) = request.query.values()
        ids = [id for id in asked.split(",") if not self._is_gone(id)]
        if name == "tweets":
            posts = [
                {"id": id, "text": self._text(id), "author": user(self._author(id)), "likeCount": 1}
                for id in ids
            ]
            return {"status": "success", "tweets": posts}
        if name == "batch_info_by_ids":
            return {"status": "success", "users": [user(self._x_user(f"id:{id}")) for id in ids]}
        if not ids:
            return {"status": "error", "msg": "not found"}
        if "community_id" in request.query:
            return {
                "community_info": {"name": "Cats", "member_count": 3, "creator": user(self._author(asked))}
            }
        return {"status": "success", "data": user(self._x_user(asked))}

    # Other platforms

    def _telegram(self, request, name, body):
        first = request.path.split("/")[2]
        if "embed" in request.query:
            if self._is_gone(name):
                error = '<div class="tgme_widget_message_error">Post not found</div>'
                return f'<div class="tgme_widget_message">{error}</div>'
            return made_up.telegram_post(number_of(first), int(name))
        if first == "s":
            return made_up.telegram_post(number_of(name), 1)
        return (
            made_up.TELEGRAM_BLANK if self._is_gone(name) else made_up.telegram_card(feed=number_of(name) % 2)
        )

    def _discord(self, request, name, body):
        if self._is_gone(name):
            return web.json_response({"code": 10006, "message": "Unknown Invite"}, status=404)
        return made_up.DISCORD_INVITE | {"code": name, "guild": {"id": str(number_of(name)), "name": name}}

    def _github(self, request, name, body):
        if self._is_gone(request.path):
            return web.json_response({"message": "Not Found"}, status=404)
        kind, login = request.path.split("/")[2:4]
        owner = {"id": number_of(login), "login": login, "followers": 1}
        repository = made_up.GITHUB_REPOSITORY | {"id": number_of(request.path), "name": name, "owner": owner}
        return owner if kind == "users" else repository

    def _youtube(self, request, name, body):
        handle = self._handles.get(name, name).lstrip("@")
        if self._is_gone(f"{request.path_qs} {handle}"):
            return web.Response(status=404, text="Not Found")
        if name == "oembed":
            return made_up.YOUTUBE_OEMBED
        if id := request.query.get("channel_id"):
            return f'<feed xmlns="http://www.w3.org/2005/Atom"><id>yt:channel:{id}</id><title>Cats</title></feed>'
        page = made_up.YOUTUBE_PAGE.replace(made_up.CHANNEL, _channel_id(name))
        self._handles[_channel_id(name)] = handle
        return page.replace("@Cats", "@" + handle)

    def _youtube_api(self, request, name, body):
        query = request.query
        asked = query.get("id") or query.get("forHandle") or query["forUsername"]
        ids = [id for id in asked.split(",") if not self._is_gone(id)]
        if name == "videos":
            return made_up.youtube_list(*map(made_up.youtube_video, ids))
        for id in ids:
            self._handles.setdefault(_channel_id(id), id.lstrip("@"))
        channels = [
            {
                "id": _channel_id(id),
                "snippet": {"title": "Cats", "customUrl": "@" + self._handles[_channel_id(id)]},
            }
            for id in ids
        ]
        return made_up.youtube_list(*(made_up.youtube_channel() | each for each in channels))

    def _tiktok(self, request, name, body):
        gone = self._is_gone(name)
        if not name.startswith("@"):
            deleted = made_up.tiktok_page("video", statusCode=10204, statusMsg="status_deleted")
            return deleted if gone else made_up.tiktok_video_page(name)
        user = made_up.TIKTOK_USER | {"id": str(number_of(name[1:])), "uniqueId": name[1:]}
        found = {"userInfo": {"user": user, "stats": {"followerCount": 3}}}
        return made_up.tiktok_page("user", **({"statusCode": 10221} if gone else found))

    def _tiktok_oembed(self, request, name, body):
        id = _last(url := request.query["url"])
        if self._is_gone(id):
            return web.json_response({"code": 400}, status=400)
        return {"author_url": url, "author_name": "Cats", "author_unique_id": "cats", "embed_product_id": id}

    def _arctic_shift(self, request, name, body):
        query = request.query
        if name == "ids":
            ids = [id for id in query["ids"].split(",") if not self._is_gone(id)]
            return {"data": [made_up.reddit_thing(id=id, body="A cat", link_id="t3_abc12") for id in ids]}
        asked = query.get("subreddit") or query["author"]
        found = {"id": f"{number_of(asked):x}", "display_name": asked, "author": asked, "subscribers": 3}
        return {"data": [] if self._is_gone(asked) else [found]}

    def _reddit_oembed(self, request, name, body):
        id = re.search(r"/comments/(\w+)", request.query["url"])[1]
        if self._is_gone(id):
            return web.json_response({}, status=404)
        return {
            "title": "A cat",
            "author_name": "Cats",
            "html": f'<a href="https://www.reddit.com/r/cats/comments/{id}/">',
        }

    def _apify(self, request, name, body):
        asked = next(value for value in body.values() if isinstance(value, list))
        urls = [each["url"] if isinstance(each, dict) else each for each in asked]
        return [_actor_item(body, url) for url in urls if not self._is_gone(url)]

    # Sites, and what others know of them

    def _rdap_bootstrap(self, request, name, body):
        tlds = "com net org xyz fun lol vip site online club top live pro world info ai cc gg wtf tech"
        return {"services": [[tlds.split(), ["https://rdap.example/"]]]}

    def _rdap(self, request, name, body):
        return {
            "ldhName": name,
            "events": [{"eventAction": "registration", "eventDate": "2026-01-02T03:04:05Z"}],
        }

    def _urlscan(self, request, name, body):
        return {"results": []} if name == "search" else {"meta": {}}

    def _web(self, request, name, body):
        host = request.host.removeprefix("www.")
        if host in _SHORTENERS or host.endswith("reddit.com"):
            return web.Response(
                status=301, headers={"Location": f"https://x.com/to{number_of(request.path)}"}
            )
        if self._is_gone(host):
            return web.Response(status=404, text="Not Found")
        if "text/html" in request.headers.get("Accept", ""):
            text = "A coin for cats, and for all who are fond of them. " * 40
            for serial in SERIAL.findall(host):
                if serial in self.shown:
                    text += f"</p><p>CA: {self.shown[serial]}"
                if serial in self.hidden:
                    text += f'</p><p style="display:none">{self.hidden[serial]}'
            echo = f'<meta property="og:url" content="{escape(str(request.url))}"></head>'
            page = site_page(f"Cat coin at {host}", text).replace("</head>", echo)
            return page.replace("<head>", "<head>" + _FEED) if name == "post" else page
        if name == "feed.xml":
            item = f"<item><title>A cat</title><link>http://{host}/blog/post</link></item>"
            return f'<rss version="2.0"><channel><title>Cats</title>{item}</channel></rss>'
        return _image(host + request.path)


def _last(url):
    return url.rstrip("/").rpartition("/")[2]


def _channel_id(name):
    return name if re.fullmatch(r"UC[\w-]{22}", name) else f"UC{number_of(name.lstrip('@')):022}"


def _actor_item(body, url):
    id = _last(url)
    if "postURLs" in body:
        return {"id": id, "text": "#cat", "playCount": 9, "authorMeta": {"id": "77", "name": "cats"}}
    if "profiles" in body:
        return {"authorMeta": {"id": str(number_of(id)), "name": id, "fans": 3, "signature": "All cats"}}
    if body.get("resultsType") == "posts":
        return made_up.instagram_post(id)
    if body.get("resultsType") == "details":
        return {"id": str(number_of(id)), "username": id, "followersCount": 3}
    post = re.search(r"/comments/(\w+)", url)
    names = {"parsedCommunityName": "cats" if post else id, "authorName": "Cats" if post else id}
    return {"dataType": "post", "id": post[1] if post else "abc12", "title": "A cat", "upVotes": 4} | names


def _image(name):
    file = io.BytesIO()
    Image.frombytes("L", (32, 32), shake_128(name.encode()).digest(1024)).save(file, "PNG")
    return web.Response(body=file.getvalue(), content_type="image/png")
