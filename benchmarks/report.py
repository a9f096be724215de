"""`python -m benchmarks.report records.json`: write a whole run's figures and chart into the manual."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from .harness import duration

DOCS = Path(__file__).parents[1] / "docs"
Record = dict[str, Any]

# For each table with a row per function: its suite, and the pattern that gives a case's row and column.
MATRICES = {
    "signals": ("signals", r"([^,]+), NumPy, (?!1024)(.+)"),
    "libraries": ("signals", r"([^,]+), (torch|jax|NumPy(?=, 1024)), .+"),
    "gradients": ("training", r"([^,]+), ((?:torch|jax).+, (?:complex64|float32))"),
    "losses": ("training", r"(.+, (?:torch backward|NumPy|jax.jit grad|Keras step)), (.+ × .+)"),
    "values": ("surface", r"([^,]+), values: (.+)"),
    "odd": ("surface", r"(\w+), (?!time of|10\^[2-7] )(.+)"),
}

CHART = {
    "Signal metrics, NumPy, complex64": r".+, NumPy, (complex64|pairs last|per image)$",
    "Signal metrics, NumPy, complex128": r".+, NumPy, complex128$",
    "Signal metrics, NumPy, weights": r".+, NumPy, weights$",
    "Signal metrics, NumPy, other layouts": r".+, NumPy, (pairs first|first axis)$",
    "Signal metrics, NumPy, real": r".+, NumPy, (float32|uint8)$",
    "Signal metrics, NumPy, 2^22 elements": r".+, NumPy, complex64, 2\^22$",
    "Signal metrics, NumPy, tiny items": r".+, NumPy, tiny items$",
    "Signal metrics, CPU tensors": r"[^,]+, torch, complex64$",
    "Signal metrics, CPU JAX arrays": r"[^,]+, jax, complex64$",
    "Signal metrics, torch backward": r".+, torch backward, (complex64|float32)$",
    "Signal metrics, inside jax.jit": r".+, jax.jit( grad|, tiny items)?, (complex64|float32)$",
    "Signal metrics, odd layouts and values": r"[^,]+, (values: |Fortran|every|a |three|rows|int16|10\^8).*",
    "Losses, large batches": r".+, (2\^18 × 16|8 × 16 × 256 × 256)$",
    "Losses, 32 × 10": r".+, 32 × 10$",
    "Confusion and accuracy": r"(confusion|accuracy), .+",
    "IoU and VOC": r"(bbox_iou|eval_detection_voc).+",
    "SSIM and coherence map": r"(ssim|coherence_map), .+",
    "Dask": r"Dask, .+",
    "Accumulator, 32 × 1000": r"Accumulator, .+ on torch",
}


def _table(rows: list[list[str]]) -> str:
    rows.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _figure(record: Record) -> str:
    text = f"{record['ratio']:.2f}" if "ratio" in record else f"{record['value']:.3g} {record['unit']}"
    return f"*{text}*" if record["verdict"].startswith("MISSED") else f"**{text}**"


def _matrix(records: list[Record], suite: str, pattern: str) -> tuple[str, list[Record]]:
    """The table, and the records that are not in it."""
    cells, rest = {}, []
    for record in records:
        if record["suite"] == suite and (found := re.fullmatch(pattern, record["name"])):
            cells[found[1], found[2].replace("NumPy", "1024 elements")] = _figure(record)
        else:
            rest.append(record)
    rows, columns = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
    body = [[row, *[cells.get((row, column), "") for column in columns]] for row in rows]
    return _table([["", *columns], *body]), rest


def _listing(records: list[Record]) -> str:
    rows = [["Case", "Ours", "Best peer", "Result", "Target"]]
    for record in records:
        if "ratio" in record:
            times, peer = record["times"], record["peer"]
            times = [duration(times["ours"]), f"{peer}, {duration(times[peer])}"]
            rows.append([record["name"], *times, _figure(record), f"{record['goal']:g}"])
        else:
            rows.append([record["name"], "", "", _figure(record), f"at most {record['most']:g}"])
    return _table(rows)


def _chart(records: list[Record]) -> None:
    figure, ax = plt.subplots(figsize=(8, 6), layout="constrained")
    rng = np.random.default_rng(0)
    for row, pattern in enumerate(CHART.values()):
        ratios = np.array([r["ratio"] for r in records if "ratio" in r and re.fullmatch(pattern, r["name"])])
        heights = row + rng.uniform(-0.2, 0.2, len(ratios))
        ax.scatter(
            ratios, heights, 12, np.where(ratios >= 1, "tab:blue", "tab:orange"), alpha=0.7, linewidths=0
        )
        ax.plot([np.median(ratios)] * 2, [row - 0.35, row + 0.35], color="black")
    ax.axvline(1, color="grey", zorder=0)
    ax.axvline(2, color="grey", linestyle=":", zorder=0)
    ax.set_xscale("log")
    ticks = [0.1, 0.25, 0.5, 1, 2, 4, 10, 30]
    ax.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    ax.set_yticks(range(len(CHART)), CHART)
    ax.invert_yaxis()
    ax.set_xlabel("The best peer's time over ours: a dot for each case, a bar at the median")
    figure.savefig(DOCS / "images/performance.png", dpi=110)


def main(records: list[Record]) -> None:
    _chart(records)
    tables = {}
    for name, (suite, pattern) in MATRICES.items():
        tables[name], records = _matrix(records, suite, pattern)
    for name in ("classification", "detection", "imaging", "large"):
        tables[name] = _listing([record for record in records if record["suite"] == name])
    tables["rest"] = _listing([record for record in records if record["suite"] in ("signals", "surface")])
    page = DOCS / "performance.md"
    text = re.sub(
        r"<!-- (\w+) -->\n.*?<!-- end -->",
        lambda found: f"<!-- {found[1]} -->\n\n{tables[found[1]]}\n<!-- end -->",
        page.read_text(encoding="utf-8"),
        flags=re.S,
    )
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
