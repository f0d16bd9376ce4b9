"""Messages in and cards out: the contract that every adapter meets."""
