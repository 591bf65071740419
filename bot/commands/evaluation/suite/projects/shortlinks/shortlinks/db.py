import sqlite3

MIGRATIONS = [
    "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT UNIQUE, token TEXT, admin INT, active INT)",
    "CREATE TABLE links (id INTEGER PRIMARY KEY, slug TEXT UNIQUE, url TEXT, owner INT, created INT)",
    "CREATE TABLE visits (slug TEXT, at INT)",
]


def connect(path):
    db = sqlite3.connect(path, isolation_level=None)
    db.row_factory = sqlite3.Row
    done = db.execute("PRAGMA user_version").fetchone()[0]
    for version, migration in enumerate(MIGRATIONS[done:], done + 1):
        db.execute("BEGIN")
        db.execute(migration)
        db.execute(f"PRAGMA user_version = {version}")
        db.execute("COMMIT")
    return db
