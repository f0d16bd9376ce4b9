"""Keeping real agents away from the network."""

import socket


def is_offline() -> bool:
    """Whether loopback is the only network interface that this process has."""
    return [name for _, name in socket.if_nameindex()] == ["lo"]
