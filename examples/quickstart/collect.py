"""Prints synthetic review times. The checklist saves 6 minutes, because this script says so."""

import os
import random

TEAMS = 4
REVIEWS_PER_ARM = 30

# A seed in this frozen file would let anyone replay the assignment. So the system supplies one,
# unless a test sets SYNTHETIC_SEED.
chance = random.Random(os.environ.get("SYNTHETIC_SEED"))
print("review,team,condition,minutes")
review = 0
for team in range(TEAMS):
    conditions = ["control", "checklist"] * REVIEWS_PER_ARM
    for condition in chance.sample(conditions, len(conditions)):
        review += 1
        minutes = 30 + 2 * team
        if condition == "checklist":
            minutes -= 6
        minutes += chance.gauss(0, 4)
        print(f"{review:03},t{team + 1},{condition},{minutes:.1f}")
