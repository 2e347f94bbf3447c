"""A small trial, driven in this process."""

import prereg

HEAD = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n'
ARMS = 'column = "arm"\nconditions = ["placebo", "drug"]\n'
BLOCKS = 'unit = "id"\nblocks = [2, 4]\nstrata = ["site"]\n'
PLAN = """
[plan.columns]
id = "text"
site = ["leeds", "york"]
{arm}score = "number"

[plan.design]
unique = "id"
total = {total}

[plan.exclude]
implausible = "score > 900"

[plan.hypotheses.H1]
statement = "The drug raises the score."
outcome = "score"
contrast.arm = {{ drug = 1, placebo = -1 }}
test = "t"
benefit = "positive"
"""


def study_file(*, blinding=None, total=0, allocation=BLOCKS, more=""):
    """`blinding` is None for an open trial, or else further keys of [blinding]."""
    text = HEAD + more
    if blinding is None:
        text += f"[allocation]\n{ARMS}{allocation}"
    else:
        text += f"[blinding]\n{ARMS}{blinding}[allocation]\n{allocation}"
    if total:
        text += PLAN.format(total=total, arm='arm = ["placebo", "drug"]\n' if blinding is None else "")
    return text


class Trial:
    def __init__(self, checkout):
        self.checkout = checkout
        self.study = prereg.Study(path=checkout.path)
        self.arms = {}

    @classmethod
    def frozen(cls, checkout, text=None, files=None):
        text = text or study_file()
        checkout.commit({"t.prereg.toml": text, "PROTOCOL.md": "A trial.\n", **(files or {})})
        trial = cls(checkout)
        if "[blinding]" in text:
            trial.study.blind()
        trial.study.freeze()
        return trial

    def enrol(self, count, start=1, site="leeds"):
        for number in range(start, start + count):
            self.arms[f"P{number}"] = self.study.allocate(f"P{number}", {"site": site}).assignment

    def collect(self, arms=None, *, site="leeds", name="data", wild=()):
        rows = ["id,site,arm,score"]
        for unit, arm in (self.arms if arms is None else arms).items():
            rows.append(f"{unit},{site},{arm},{999 if unit in wild else int(unit[1:]) * 7 % 11}")
        self.checkout.commit({f"results/{name}.csv": "\n".join(rows) + "\n"})

    def seal(self):
        self.checkout.write({"report/paper.md": "A report.\n"})
        return self.study.seal()

    def ledger(self, folder):
        return sorted((self.checkout.path / ".prereg/t" / folder).rglob("*.*"))

    def audit(self):
        """The report from a fresh clone."""
        clone = self.checkout.path.with_name(f"clone-{len(list(self.checkout.path.parent.iterdir()))}")
        self.checkout.person.clone(self.checkout, clone)
        (report,) = prereg.verify(clone).studies
        return report


def other_arm(arm):
    return "drug" if arm == "placebo" else "placebo"


def messages(findings):
    assert {found.code for found in findings} == {"allocation-differs"}, findings
    return " | ".join(found.message for found in findings)
