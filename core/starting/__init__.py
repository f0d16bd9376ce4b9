"""What a new conversation begins with: a spare, a draft, attachments and a title."""
