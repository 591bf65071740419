"""Turns Markdown into messages that fit each platform."""
