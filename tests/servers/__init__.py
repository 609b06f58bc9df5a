"""Engines that the local runtime does not offer: Elasticsearch, and OpenSearch with plugins."""
