"""The beacon, the study's seed and the sequence of assignments. Nothing here touches git."""
