"""Keep the lines of a corpus that fit a model's domain, on a Dask cluster.

Usage: python examples/filter_on_dask.py MODEL MOST_BITS_PER_BYTE FILE...
"""

import sys

import dask.bag
from dask.distributed import Client

import cubbylm


def fitting(lines: list[str], model: cubbylm.Model, most: float) -> list[str]:
    return [line for line in lines if model.score(line).bits_per_byte <= most]


def filtered(client: Client, model: cubbylm.Model, most: float, paths: list[str]) -> list[str]:
    [sent] = client.scatter([model], broadcast=True)  # once to each worker, not with each task
    lines = dask.bag.read_text(paths, encoding="utf-8-sig").str.rstrip("\r\n")
    return lines.map_partitions(fitting, dask.delayed(sent), most).compute(scheduler=client)


if __name__ == "__main__":
    with Client(dashboard_address=None) as local:
        for kept in filtered(local, cubbylm.load(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]):
            print(kept)
