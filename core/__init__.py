"""What Threadhand does, with no knowledge of any chat platform."""

VERSION = "0.1.0"
