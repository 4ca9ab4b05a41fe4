"""What several generators share: their allowance, validation scores and the keys that they may change."""
