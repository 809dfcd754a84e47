"""Filter Parquet with KenLM over SentencePiece, as CCNet does. It imports nothing of ours.

Usage: python ccnet.py FOLDER PROCESSES SHARE INPUT OUTPUT
"""

import multiprocessing
import sys

import kenlm
import numpy as np
import pyarrow.parquet as pq
import sentencepiece


def row_group_scores(number: int) -> list[float]:
    texts = pq.ParquetFile(source).read_row_group(number, ["text"], use_threads=False)["text"]
    return [
        -model.score(" ".join(pieces.encode(text, out_type=str))) / (len(text) + 1)
        for text in texts.to_pylist()
    ]


if __name__ == "__main__":
    folder, processes, share, source, output = sys.argv[1:]
    pieces = sentencepiece.SentencePieceProcessor(model_file=f"{folder}/pieces.model")
    model, file = kenlm.Model(f"{folder}/model.probing"), pq.ParquetFile(source)
    with multiprocessing.get_context("fork").Pool(int(processes)) as pool:  # they share the model
        scores = pool.map(row_group_scores, range(file.num_row_groups), chunksize=1)
    cut = np.quantile(np.concatenate(scores), float(share))
    with pq.ParquetWriter(output, file.schema_arrow) as writer:
        for number, each in enumerate(scores):
            writer.write_table(file.read_row_group(number).filter(np.array(each) <= cut))
