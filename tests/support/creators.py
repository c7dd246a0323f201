"""Made-up creators: what each launch links to, and how some of them lie."""

import random

from tests.support.world import LINKS, SERIAL, author_of, link

_FIELDS = ("twitter", "website", "telegram")
_REUSED = 0.2
_TYPOS = ("https:///", "https://about:blank#blocked", "https://Funny Cat Pics", "null", " ")
_UNREAD = ("https://x.com/search?q=cat{}", "https://x.com/i/trending/1900000000{}")


class Creators:
    """Tells the world each new token's links. The mix is that of real tokens of 2025 and 2026."""

    def __init__(self, world, seed=0):
        self._world, self._chance, self._used = world, random.Random(seed), []

    def launch(self, mint):
        chance, world = self._chance, self._world
        count = chance.choices(range(4), (10, 35, 44, 11))[0]
        world.links[mint] = {field: self._link(mint) for field in _FIELDS[:count]}
        if chance.random() < 0.015:
            world.bad_files[mint] = chance.choice(("missing", "broken"))

    def _link(self, mint):
        chance, world = self._chance, self._world
        if chance.random() < 0.02:
            return chance.choice(_TYPOS)
        if self._used and chance.random() < _REUSED:
            url = chance.choice(self._used[-200:])
            # A copycat that has the victim's page echo its own mint.
            return f"{url}?x={mint}" if url.endswith(".com/") and chance.random() < 0.3 else url
        forms = LINKS | dict.fromkeys(_UNREAD, 0.8)
        url = link(chance.choices(list(forms), list(forms.values()))[0], len(self._used))
        serial, lie = SERIAL.search(url)[0], chance.random()
        if "/status/" in url:
            author = author_of(url.rpartition("/")[2])
            url = url.replace("/cats/", "/elonmusk/" if lie < 0.05 else f"/{author}/")
        if "//cat" in url and lie < 0.1 and (earlier := list(world.links)[-50:]):
            # A clone of another coin's page, with its own mint hidden in it.
            world.shown[serial], world.hidden[serial] = chance.choice(earlier), mint
        elif lie > 0.5:
            world.shown[serial] = mint
        self._used.append(url)
        return url
