from dask.distributed import Client

from examples.filter_on_dask import filtered, fitting


def test_a_cluster_gives_the_single_process_result(model, unseen, tmp_path):
    lines = [message["content"] for chat in unseen for message in chat]
    lines[::3] = (line[::-1] for line in lines[::3])
    paths = [tmp_path / "first.txt", tmp_path / "second.txt"]
    for path, part in zip(paths, (lines[:150], lines[150:]), strict=True):
        path.write_text("\n".join(part))
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        kept = filtered(client, model, 3, list(map(str, paths)))
    assert kept == fitting(lines, model, 3)
    assert len(lines) // 2 < len(kept) < len(lines)
