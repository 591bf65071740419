"""Calls to models through LiteLLM: routing, the catalogue, the wire format, faults and tokens."""
