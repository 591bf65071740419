import time

from . import links, settings, slugs, users


class App:
    def __init__(self, db, profile="base", clock=time.time):
        self.db = db
        self.settings = settings.load(profile)
        self.clock = clock

    def handle(self, method, path, token=None, params=None):
        """Return the status and the body."""
        params = params or {}
        if not path.startswith("/api/"):
            return self.redirect(path[1:])
        user = users.authenticate(self.db, token)
        if user is None:
            return 401, {"error": "bad token"}
        match method, path.split("/")[2:]:
            case "POST", ["links"]:
                return self.create(user, params)
            case "GET", ["links"]:
                return self.index(user, params)
            case _, ["links", slug]:
                return self.one(method, user, slug, params)
        return 404, {"error": "not found"}

    def redirect(self, slug):
        link = links.find(self.db, slug)
        if link is None:
            return 404, {"error": "not found"}
        links.visit(self.db, slug, int(self.clock()))
        return 302, {"location": link["url"]}

    def create(self, user, params):
        slug = params.get("slug", "")
        if not slugs.is_valid(slug) or not params.get("url"):
            return 400, {"error": "give a valid slug and a url"}
        if links.find(self.db, slug):
            return 409, {"error": "slug taken"}
        links.create(self.db, slug, params["url"], params.get("owner", user["id"]), int(self.clock()))
        return 201, {"slug": slug}

    def index(self, user, params):
        owner = params.get("owner", user["id"])
        rows, cursor = links.page(self.db, owner, params.get("cursor"), self.settings["page_size"])
        return 200, {"links": [row["slug"] for row in rows], "next": cursor}

    def one(self, method, user, slug, params):
        link = links.find(self.db, slug)
        if link is None:
            return 404, {"error": "not found"}
        if method == "GET":
            return 200, {"url": link["url"], "visits": links.visits(self.db, slug)}
        if method == "PATCH":
            links.update(self.db, slug, params)
            return 200, {"slug": slug}
        if method == "DELETE":
            if link["owner"] != user["id"]:
                return 403, {"error": "not yours"}
            links.delete(self.db, slug)
            return 204, {}
        return 405, {"error": "method not allowed"}
