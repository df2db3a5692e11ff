"""Time `bagwise.read` against `pandas.read_csv` on one large CSV file.

    python benchmarks/reading.py [--rows 1000000] [--features 50] [--repeats 3]

`read` does more than pandas: it finds the header and the columns' roles, checks every value and
label, and gathers the rows into bags. The times are the best of the repeats, taken in turns.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from bagwise import read


def write_table(path, n_rows, n_features, digits):
    random = np.random.default_rng(0)
    bag = np.arange(n_rows) // 20
    columns = {"molecule": np.strings.add("M", bag.astype(str)), "active": bag % 2}
    for at in range(n_features):
        columns[f"f{at}"] = random.standard_normal(n_rows).round(digits)
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def seconds(reader, path):
    start = time.perf_counter()
    reader(path)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--features", type=int, default=50)
    parser.add_argument("--digits", type=int, default=6, help="decimal places of each value")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        write_table(path, args.rows, args.features, args.digits)
        times = [[seconds(each, path) for each in (pd.read_csv, read)] for _ in range(args.repeats)]
        print(f"{args.rows:,} rows, {args.features} features, {path.stat().st_size / 1e6:.0f} MB")
    theirs, ours = np.min(times, axis=0)
    print(f"pandas.read_csv {theirs:.2f} s, bagwise.read {ours:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
