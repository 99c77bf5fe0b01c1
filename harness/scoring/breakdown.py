"""Where the skill was earned: over time, by year and by asset."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.core.types import Floats, Ints, Json
from harness.scoring.comparison import skill_score
from harness.scoring.decomposition import thinned
from harness.scoring.sample import Sample

MOST_ASSETS = 200


class Breakdown:
    """Cuts each model's losses the same way, beside the reference's primary score."""

    def __init__(self, sample: Sample, reference: Floats, primary: str) -> None:
        cases = sample.cases
        self._shown = thinned(sample.dates)
        self._times: list[str] | None = None
        self._groups: dict[str, _Groups] = {}
        if cases.times is not None:
            dates = cases.date[sample.starts]
            self._times = [time.isoformat() for time in cases.times[dates[self._shown]]]
            years = cases.times.year.to_numpy(np.int64)[dates]
            labels = range(years.min(), years.max() + 1)
            member = np.repeat(years - labels[0], sample.counts)
            self._groups["year"] = _Groups(member, labels, reference, primary)
        if cases.asset is not None:
            names = cases.assets or range(cases.asset.max() + 1)
            self._groups["asset"] = _Groups(cases.asset, names, reference, primary)

    def tables(self, losses: Mapping[str, Floats], advantage: Floats) -> Json:
        """`advantage` is the reference's loss less the model's, by date."""
        rows = {key: groups.rows(key, losses) for key, groups in self._groups.items()}
        assets = rows.get("asset", [])
        omitted = max(len(assets) - MOST_ASSETS, 0)
        if omitted:  # keep both extremes, which is what a reader looks for
            order = np.argsort([row["skill"] for row in assets], kind="stable")
            kept = np.delete(order, slice(MOST_ASSETS // 2, MOST_ASSETS // 2 + omitted))
            assets = [assets[k] for k in np.sort(kept)]
        return {
            "cumulative": {
                "date": self._shown.tolist(),
                "time": self._times,
                "difference": np.cumsum(advantage)[self._shown].tolist(),
            },
            "by_year": rows.get("year", []),
            "by_asset": assets,
            "assets_omitted": omitted,
        }


class _Groups:
    def __init__(self, member: Ints, labels: Sequence[str | int], reference: Floats, primary: str) -> None:
        self._member, self._primary = member, primary
        counts = np.bincount(member)
        self._present = np.flatnonzero(counts)
        self._counts = counts[self._present]
        self._labels = [labels[k] for k in self._present.tolist()]
        self._reference = self._means(reference)

    def _means(self, loss: Floats) -> list[float]:
        means: list[float] = (np.bincount(self._member, loss)[self._present] / self._counts).tolist()
        return means

    def rows(self, key: str, losses: Mapping[str, Floats]) -> list[Json]:
        means = {score: self._means(loss) for score, loss in losses.items()}
        return [
            {
                key: label,
                "cases": int(self._counts[k]),
                **{score: values[k] for score, values in means.items()},
                "reference": self._reference[k],
                "skill": skill_score(means[self._primary][k], self._reference[k]),
            }
            for k, label in enumerate(self._labels)
        ]
