"""A module a page. Each one's `routes` are served, behind the checks of `adapters.web.guard`."""

THREAD = "/t/{thread:[A-Za-z0-9_.-]{1,64}}"
