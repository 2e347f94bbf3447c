"""Evidence in, findings out. Nothing here touches git, a disk, a clock or the network.

A verdict is reached in four steps:

1. `Timeline` places every commit against the study's events, by ancestry alone.
2. `request` lists the content that the rules will need, and then the tables whose rows they will.
3. Each rule in `checklist.RULES` reads the `Case`, which is the timeline with that content, and
   yields findings. `open_findings` drops those that an amendment has declared.
4. `verdict.judge` gives the worst verdict among the open findings. With none, the study is
   `verified`. It is `deviated` instead if a substantive amendment came after outcomes existed, or
   if an amendment declared a rewrite of history, a file without data or a broken blinding.

Invariants:
- Order comes from ancestry. A date can raise a doubt. It settles one only for a copy on a branch
  that was never merged, about which ancestry says nothing.
- A rule that lacks its evidence stays silent. `evidence_is_whole` reports the lack, so the verdict
  is `incomplete`.
- An amendment clears only what it lists, and nothing that happens after it.
"""
