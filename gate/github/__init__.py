"""The GitHub Action: events, the REST client and workflow commands."""
