"""What Threadhand does, with no knowledge of any chat platform."""
