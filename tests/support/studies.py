"""A small study, `s1`, at each stage of its life."""

STUDY_FILE = """\
protocol = ["PROTOCOL.md", "analysis/"]
outcomes = ["results/", "!results/pilot/"]

[analysis]
command = ["python3", "-S", "analysis/run.py"]
"""
BLINDING = """
[blinding]
column = "condition"
conditions = ["control", "treatment"]
"""
SCRIPT = """\
import csv, glob, os
scores = {}
for name in sorted(glob.glob("results/*.csv")):
    for row in csv.DictReader(open(name)):
        scores.setdefault(row["condition"], []).append(float(row["score"]))
means = {name: sum(values) / len(values) for name, values in scores.items()}
open(os.environ["PREREG_OUT"] + "/effect.txt", "w").write(f"{means['treatment'] - means['control']:.4f}\\n")
"""
PROTOCOL = "# Protocol\n\nThe treatment raises the score.\n"
EFFECT = 100
RAW = "id,condition,score\n" + "".join(
    f"{row:03},{'treatment' if row % 2 else 'control'},{row // 2 % 7 + EFFECT * (row % 2)}\n" for row in range(200)
)
STAGES = ("draft", "frozen", "collected", "analysed", "sealed", "unblinded")


def draft_files(blinded=False):
    study_file = STUDY_FILE + (BLINDING if blinded else "")
    return {"s1.prereg.toml": study_file, "PROTOCOL.md": PROTOCOL, "analysis/run.py": SCRIPT}


def advance(checkout, stage, blinded):
    """Take the one step that leads to a stage."""
    if stage == "draft":
        checkout.commit(draft_files(blinded))
        checkout.prereg("hooks", "install")
    elif stage == "frozen":
        if blinded:
            checkout.prereg("blind")
        checkout.prereg("freeze")
    elif stage == "collected":
        checkout.commit(
            {"results/data.csv": checkout.prereg("mask", "-", "--out", "-", stdin=RAW).stdout if blinded else RAW}
        )
    else:
        checkout.prereg(*{"analysed": ["analyze"], "sealed": ["seal"], "unblinded": ["unblind", "--yes"]}[stage])
