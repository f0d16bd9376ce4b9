"""What waits for whom and when: inbox, digest, reminders and schedules."""
