"""Each profile overrides the one that it extends."""

PROFILES = {
    "base": {"page_size": 20, "timeout_seconds": 30, "workers": 2},
    "production": {"extends": "base", "page_size": 50, "timeout_seconds": 12, "workers": 8},
    "staging": {"extends": "production", "page_size": 35, "workers": 3},
    "preview": {"extends": "staging", "timeout": 90, "workers": 1},
}


def load(profile):
    own = dict(PROFILES[profile])
    parent = own.pop("extends", None)
    if parent is None:
        return own
    return {key: own.get(key, value) for key, value in load(parent).items()}
