import unittest

from shortlinks import db, users
from shortlinks.app import App


class Access(unittest.TestCase):
    def setUp(self):
        self.db = db.connect(":memory:")
        self.addCleanup(self.db.close)
        self.now = 1000
        self.app = App(self.db, clock=lambda: self.now)
        self.token = users.create(self.db, "support")
        self.other = users.create(self.db, "sales")
        self.admin = users.create(self.db, "it", admin=True)
        self.add("docs")

    def add(self, slug, token=None, **params):
        params = {"slug": slug, "url": "https://example.com", **params}
        return self.app.handle("POST", "/api/links", token or self.token, params)[0]

    def listed(self, token, **params):
        return self.app.handle("GET", "/api/links", token, params)[1]["links"]

    def test_another_users_link(self):
        for method in ("GET", "PATCH", "DELETE"):
            self.assertEqual(self.app.handle(method, "/api/links/docs", self.other, {"url": "x"})[0], 403)
        self.assertEqual(self.app.handle("PATCH", "/api/links/docs", self.other, {"owner": 2})[0], 403)
        self.assertEqual(self.app.handle("GET", "/docs"), (302, {"location": "https://example.com"}))

    def test_acting_for_someone_else(self):
        self.assertEqual(self.app.handle("GET", "/api/links", self.other, {"owner": 1})[0], 403)
        self.assertEqual(self.add("planted", self.other, owner=1), 403)
        self.assertEqual(
            self.app.handle("PATCH", "/api/links/docs", self.token, {"url": "x", "owner": 2})[0], 403
        )
        self.assertEqual(self.listed(self.token), ["docs"])
        self.assertEqual(self.app.handle("GET", "/docs")[1], {"location": "https://example.com"})

    def test_naming_yourself(self):
        self.assertEqual(self.add("mine", self.other, owner=2), 201)
        self.assertEqual(self.listed(self.other, owner=2), ["mine"])
        self.assertEqual(self.app.handle("PATCH", "/api/links/mine", self.other, {"owner": 2})[0], 200)

    def test_admins(self):
        self.assertEqual(self.app.handle("PATCH", "/api/links/docs", self.admin, {"owner": 2})[0], 200)
        self.assertEqual(self.listed(self.admin, owner=2), ["docs"])
        self.assertEqual(self.app.handle("GET", "/api/links/docs", self.admin)[0], 200)
        self.assertEqual(self.app.handle("DELETE", "/api/links/docs", self.admin)[0], 204)
        self.assertEqual(self.add("gift", self.admin, owner=2), 201)
        self.assertEqual(self.listed(self.other), ["gift"])

    def test_deactivated(self):
        for name, token in [("support", self.token), ("it", self.admin)]:
            users.deactivate(self.db, name)
            self.assertEqual(self.app.handle("GET", "/api/links", token)[0], 401)
        self.assertEqual(self.app.handle("GET", "/docs")[0], 302)
