"""Approvals, plans and questions, and the rights that are checked before a turn."""
