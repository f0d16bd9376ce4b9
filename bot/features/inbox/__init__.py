"""The inbox, reminders and the daily digest."""
