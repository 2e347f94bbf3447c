"""Prints synthetic review times. The checklist saves 6 minutes, because this script says so."""

import random

noise = random.Random(1)
print("review,team,condition,minutes")
for team in range(4):
    conditions = noise.sample(["control", "checklist"] * 30, 60)
    for number, condition in enumerate(conditions):
        minutes = 30 + 2 * team - 6 * (condition == "checklist") + noise.gauss(0, 4)
        print(f"{60 * team + number + 1:03},t{team + 1},{condition},{minutes:.1f}")
