"""Logging in to remote servers. The SDK's providers speak the protocol, and are used only to get tokens."""
