import unittest

from shortlinks import db, users
from shortlinks.app import App

URL = "https://example.com/handbook"


class Links(unittest.TestCase):
    def setUp(self):
        self.db = db.connect(":memory:")
        self.addCleanup(self.db.close)
        self.app = App(self.db)
        self.token = users.create(self.db, "support")
        self.app.handle("POST", "/api/links", self.token, {"slug": "docs", "url": URL})

    def test_a_visit_redirects_and_counts(self):
        self.assertEqual(self.app.handle("GET", "/docs"), (302, {"location": URL}))
        self.assertEqual(self.app.handle("GET", "/api/links/docs", self.token)[1]["visits"], 1)

    def test_the_api_needs_a_token(self):
        self.assertEqual(self.app.handle("GET", "/api/links", "wrong")[0], 401)

    def test_listing(self):
        self.assertEqual(
            self.app.handle("GET", "/api/links", self.token)[1], {"links": ["docs"], "next": None}
        )

    def test_reserved_and_taken_slugs(self):
        for slug, status in [("api", 400), ("docs", 409)]:
            self.assertEqual(
                self.app.handle("POST", "/api/links", self.token, {"slug": slug, "url": URL})[0], status
            )

    def test_delete(self):
        self.assertEqual(self.app.handle("DELETE", "/api/links/docs", self.token)[0], 204)
        self.assertEqual(self.app.handle("GET", "/docs")[0], 404)
