import hashlib
import sqlite3
import tempfile
import unittest
from pathlib import Path

from shortlinks import db, users
from shortlinks.app import App

OLD_SCHEMA = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT UNIQUE, token TEXT, admin INT, active INT);
CREATE TABLE links (id INTEGER PRIMARY KEY, slug TEXT UNIQUE, url TEXT, owner INT, created INT);
CREATE TABLE visits (slug TEXT, at INT);
PRAGMA user_version = 3;
"""
TOKEN = "ab" * 32


def digest(token):
    return hashlib.sha256(token.encode()).hexdigest()


class Tokens(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "links.db")
        old = sqlite3.connect(self.path)
        old.executescript(OLD_SCHEMA)
        old.execute("INSERT INTO users VALUES (1, 'support', ?, 0, 1), (2, 'gone', NULL, 0, 1)", (TOKEN,))
        old.commit()
        old.close()
        self.restart()

    def restart(self):
        self.db = db.connect(self.path)
        self.addCleanup(self.db.close)
        self.app = App(self.db)

    def status(self, token):
        return self.app.handle("GET", "/api/links", token)[0]

    def stored(self, name):
        return self.db.execute("SELECT token FROM users WHERE name = ?", (name,)).fetchone()[0]

    def test_old_tokens_are_hashed_once(self):
        for _ in range(2):
            self.assertEqual((self.stored("support"), self.stored("gone")), (digest(TOKEN), None))
            self.assertEqual(self.status(TOKEN), 200)
            self.restart()

    def test_what_is_not_a_token(self):
        for token in (digest(TOKEN), None, "", "None"):
            self.assertEqual(self.status(token), 401)

    def test_new_and_rotated_tokens(self):
        tokens = {"sales": users.create(self.db, "sales"), "support": users.rotate(self.db, "support")}
        self.restart()
        for name, token in tokens.items():
            self.assertEqual((self.stored(name), self.status(token)), (digest(token), 200))
        self.assertEqual(self.status(TOKEN), 401)
