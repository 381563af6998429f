"""Signing in, and the pages for one's own account and for the team's."""
