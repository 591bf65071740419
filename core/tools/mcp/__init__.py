"""Tools from the operator's MCP servers. The SDK is imported only when a server is first used."""
