"""Generated pull requests whose guilty edits are known, and how often RankGate names and fixes them."""
