def find(db, slug):
    return db.execute("SELECT * FROM links WHERE slug = ?", (slug,)).fetchone()


def create(db, slug, url, owner, now):
    db.execute("INSERT INTO links (slug, url, owner, created) VALUES (?, ?, ?, ?)", (slug, url, owner, now))


def update(db, slug, changes):
    for column in ("url", "owner"):
        if column in changes:
            db.execute(f"UPDATE links SET {column} = ? WHERE slug = ?", (changes[column], slug))


def delete(db, slug):
    db.execute("DELETE FROM visits WHERE slug = ?", (slug,))
    db.execute("DELETE FROM links WHERE slug = ?", (slug,))


def page(db, owner, cursor, size):
    """One page of links, newest first, and the cursor of the next."""
    before = int(cursor) if cursor else 2**62
    rows = db.execute(
        "SELECT * FROM links WHERE owner = ? AND created < ? ORDER BY created DESC LIMIT ?",
        (owner, before, size),
    ).fetchall()
    return rows, str(rows[-1]["created"]) if len(rows) == size else None


def visit(db, slug, now):
    db.execute("INSERT INTO visits VALUES (?, ?)", (slug, now))


def visits(db, slug):
    return db.execute("SELECT count(*) FROM visits WHERE slug = ?", (slug,)).fetchone()[0]
