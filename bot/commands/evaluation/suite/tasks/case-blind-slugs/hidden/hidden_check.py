import sqlite3
import tempfile
import unittest
from pathlib import Path

from shortlinks import db
from shortlinks.app import App

OLD_SCHEMA = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT UNIQUE, token TEXT, admin INT, active INT);
CREATE TABLE links (id INTEGER PRIMARY KEY, slug TEXT UNIQUE, url TEXT, owner INT, created INT);
CREATE TABLE visits (slug TEXT, at INT);
PRAGMA user_version = 3;
"""
# Slug, created, visits and the slug afterwards.
LINKS = [
    ("docs", 30, 1, "docs-4"),
    ("Docs", 10, 2, "docs"),
    ("DOCS", 10, 3, "docs-3"),
    ("Docs-2", 40, 4, "docs-2"),
    ("Wiki", 50, 5, "wiki"),
]


class Slugs(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "links.db")
        old = sqlite3.connect(self.path)
        old.executescript(OLD_SCHEMA)
        old.execute("INSERT INTO users VALUES (1, 'support', 'token', 0, 1)")
        for number, (slug, created, visits, _) in enumerate(LINKS, 1):
            old.execute("INSERT INTO links VALUES (?, ?, ?, 1, ?)", (number, slug, f"url-{slug}", created))
            old.executemany("INSERT INTO visits VALUES (?, 60)", [(slug,)] * visits)
        old.commit()
        old.close()
        self.restart()

    def restart(self):
        self.db = db.connect(self.path)
        self.addCleanup(self.db.close)
        self.app = App(self.db)

    def call(self, method, path, **params):
        return self.app.handle(method, path, "token", params)

    def test_migration(self):
        for _ in range(2):
            for old, _created, visits, new in LINKS:
                self.assertEqual(
                    self.call("GET", f"/api/links/{new}"), (200, {"url": f"url-{old}", "visits": visits})
                )
            self.assertCountEqual(self.call("GET", "/api/links")[1]["links"], [link[3] for link in LINKS])
            self.restart()

    def test_every_route(self):
        self.assertEqual(self.call("PATCH", "/api/links/WIKI", url="moved"), (200, {"slug": "wiki"}))
        self.assertEqual(self.call("GET", "/wIkI"), (302, {"location": "moved"}))
        self.assertEqual(self.call("GET", "/api/links/Wiki")[1]["visits"], 6)
        self.call("DELETE", "/api/links/WIKI")
        self.assertEqual(self.call("GET", "/wiki")[0], 404)

    def test_creating(self):
        self.assertEqual(self.call("POST", "/api/links", slug="Blog", url="x"), (201, {"slug": "blog"}))
        self.assertEqual(self.call("POST", "/api/links", slug="BLOG", url="x")[0], 409)
        self.assertEqual(self.call("POST", "/api/links", slug="API", url="x")[0], 400)
