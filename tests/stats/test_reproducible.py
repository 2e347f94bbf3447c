"""Golden values pin ALGORITHM bit for bit. This file needs only numpy and pytest, so it runs under any numpy."""

import hashlib
import json
from pathlib import Path
from random import Random

import pytest
from prereg import stats

GOLDEN = Path(__file__).with_name("golden.json")


def results(shuffle=lambda rows: rows, rename=lambda name: name):
    """Every procedure on synthetic rows, as the text of its fields."""
    stream = stats.Stream(2027)
    normal, uniform = stream.normal(120).tolist(), stream.uniform(120).tolist()
    rows = [
        (normal[i], int(4 * normal[i]) / 20, rename(i % 13), rename("ab"[uniform[i] < 0.4]), rename(min(i // 6, 5)),
         i % 7 / 100, uniform[i] < 0.1 + i % 7 / 8)
        for i in range(120)
    ]  # fmt: skip
    long, grid, clusters, labels, strata, doses, hits = zip(*shuffle(rows), strict=True)
    weights, drawn = {rename("a"): 1, rename("b"): -1}, {"draws": 5000, "seed": 1}
    found = {}
    for name, values in (("long", long), ("grid", grid)):
        found |= {
            f"sign_flip {name}": stats.sign_flip(values, clusters),
            f"sign_flip drawn {name}": stats.sign_flip(values, draws=70_000, seed=1),
            f"sign_flip_interval {name}": stats.sign_flip_interval(values, clusters, **drawn),
            f"permutation {name}": stats.permutation(values, labels, strata, weights=weights, **drawn),
            f"permutation by cluster {name}": stats.permutation(values, labels, clusters, weights=weights, **drawn),
            f"permutation_interval {name}": stats.permutation_interval(
                values, labels, strata, weights=weights, **drawn
            ),
            f"cluster_bootstrap {name}": stats.cluster_bootstrap(values, replicates=5000, seed=1),
            f"difference {name}": stats.cluster_bootstrap_difference(values, doses, clusters, clusters, seed=1),
            f"t_test {name}": stats.t_test(values, doses, method="welch"),
            f"tost {name}": stats.tost(values, doses, margin=0.2, method="paired"),
            f"t_contrast {name}": stats.t_contrast([values, doses, hits], [2, -1, -1]),
            f"rank_sum {name}": stats.rank_sum(values, doses),
            f"signed_rank {name}": stats.signed_rank(values, null=0.1),
            f"pearson {name}": stats.correlation(values, doses, null=0.1),
            f"spearman {name}": stats.correlation(values, [x * x for x in long], method="spearman"),
        }
    shares = [stats.Share(sum(hits), 120), stats.Share(40_321, 99_999)]
    found |= {
        "one_share": stats.one_share(shares[1], null=0.4),
        "paired_shares": stats.paired_shares(stats.Pairs(7, 19, 120)),
        "share_contrast": stats.share_contrast(shares),
        "share_contrast by score": stats.share_contrast(shares, null=-0.05),
    }
    for method in ("mle", "least-squares"):
        found[f"logistic {method}"] = stats.logistic(doses, hits, method=method)
        found[f"logistic continuous {method}"] = stats.logistic(long, hits, method=method)
        found[f"logistic_bootstrap {method}"] = stats.logistic_bootstrap(doses, hits, method=method, seed=1)
    texts = {name: repr(result) for name, result in found.items()}
    series = stream.normal(10_000).tolist(), stream.permutation(1000).tolist(), stream.integers(10**6, 1000).tolist()
    return texts | {"stream": hashlib.sha256(repr(series).encode()).hexdigest()}


def test_golden_values():
    assert {"algorithm": stats.ALGORITHM, "results": results()} == json.loads(GOLDEN.read_text())


@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_names_change_nothing(seed):
    rng = Random(seed)
    assert results(lambda rows: rng.sample(rows, len(rows)), lambda name: str(stats.subseed(seed, name))) == results()


if __name__ == "__main__":  # after raising ALGORITHM
    GOLDEN.write_text(json.dumps({"algorithm": stats.ALGORITHM, "results": results()}, indent=1) + "\n")
