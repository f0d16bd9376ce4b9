"""What waits for a person: approvals, plans and questions."""
