import unittest

from shortlinks import db, users
from shortlinks.app import App


class Paging(unittest.TestCase):
    def setUp(self):
        self.db = db.connect(":memory:")
        self.addCleanup(self.db.close)
        self.now = 1000
        self.app = App(self.db, clock=lambda: self.now)
        self.token = users.create(self.db, "support")

    def add(self, slug, token=None, **params):
        params = {"slug": slug, "url": "https://example.com", **params}
        return self.app.handle("POST", "/api/links", token or self.token, params)[0]

    def fill(self, count):
        slugs = [f"link-{number}" for number in range(count)]
        for slug in slugs:
            self.add(slug)
        return slugs[::-1]

    def page(self, cursor=None):
        body = self.app.handle("GET", "/api/links", self.token, {"cursor": cursor} if cursor else {})[1]
        return body["links"], body["next"]

    def rest(self, cursor=None):
        seen = []
        for _ in range(10):
            slugs, cursor = self.page(cursor)
            self.assertTrue(slugs)
            seen += slugs
            if cursor is None:
                return seen
        raise AssertionError("paging never ends")

    def test_one_second(self):
        self.assertEqual(self.fill(45), self.rest())

    def test_full_last_page(self):
        self.assertEqual(self.fill(40), self.rest())

    def test_creation_time_comes_before_insert_order(self):
        slugs = self.fill(25)
        self.now = 999
        self.add("backdated")
        self.add("theirs", users.create(self.db, "sales"))
        self.assertEqual(self.rest(), [*slugs, "backdated"])

    def test_changes_between_pages(self):
        slugs = self.fill(45)
        first, cursor = self.page()
        self.add("newer")
        self.add("newest")
        self.app.handle("DELETE", f"/api/links/{first[-1]}", self.token)
        self.assertEqual(first + self.rest(cursor), slugs)
