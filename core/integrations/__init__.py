"""Services outside chat: GitHub, Linear and Sentry."""
