"""A Slack server on loopback: Web API, Socket Mode and signed HTTP delivery."""

from tests.standins.slack.standin import SlackStandIn

__all__ = ["SlackStandIn"]
