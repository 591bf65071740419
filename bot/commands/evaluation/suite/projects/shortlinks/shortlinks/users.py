import secrets


def create(db, name, admin=False):
    """Add a user and return their API token."""
    token = secrets.token_hex(32)
    db.execute("INSERT INTO users (name, token, admin, active) VALUES (?, ?, ?, 1)", (name, token, admin))
    return token


def rotate(db, name):
    token = secrets.token_hex(32)
    db.execute("UPDATE users SET token = ? WHERE name = ?", (token, name))
    return token


def revoke(db, name):
    db.execute("UPDATE users SET token = NULL WHERE name = ?", (name,))


def deactivate(db, name):
    db.execute("UPDATE users SET active = 0 WHERE name = ?", (name,))


def authenticate(db, token):
    return db.execute("SELECT * FROM users WHERE token = ?", (token,)).fetchone()
