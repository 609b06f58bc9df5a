"""RankGate blocks a pull request that makes search worse."""
