#!/usr/bin/env bash
# Install the committed project into clean environments outside the checkout, and use it there:
# from a wheel with the lowest versions that it declares, and from a git URL with the newest.
# Each extra is tried alone, so that none leans on what another brings.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_CACHE_DIR=$scratch/pip

git clone --quiet "$checkout" clone
desk=clone/examples/desk.jsonl
for name in lowest newest; do python3 -m venv "$name"; done
newest/bin/pip wheel --quiet --no-deps ./clone
grep -oE '"[][a-z.-]+>=[0-9.]+' clone/pyproject.toml | grep -v hatchling |
    sed -E 's/"|\[.*\]//g; s/>=/==/' >lowest.txt
: >newest.txt
declare -A source=([lowest]="file://$(ls "$scratch"/cubbylm-*.whl)" [newest]="git+file://localhost$checkout")

use_nothing() {
    cubbylm train $desk -o desk.cubby
    cubbylm suggest desk.cubby "I would like t" | grep '^to '
    cubbylm filter desk.cubby $desk -o "$name.jsonl" --keep 50% --json | grep '"kept"'
    cubbylm memory "$name.db" tell "Ana's locker is 47."
    cubbylm memory "$name.db" ask "Which locker is Ana's?" | grep -x 47
    for command in "serve desk.cubby" "mcp $name.db" demo "export desk.cubby -o site"; do
        # shellcheck disable=SC2086
        (PATH=$bin cubbylm $command 2>&1 || true) | grep 'pip install'
    done
}

use_data() {
    cubbylm filter desk.cubby $desk -o "$name.jsonl.zst" --keep 50% >/dev/null
    cubbylm score desk.cubby "$name.jsonl.zst"
    python - <<END
import subprocess, distributed, pyarrow.json, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.json.read_json("$desk"), "desk.parquet")
with distributed.LocalCluster(processes=False, protocol="tcp", dashboard_address=None) as cluster:
    for words in "train -o dask.cubby", "filter desk.cubby -o $name.parquet --keep 50%":
        line = ["cubbylm", *words.split(), "desk.parquet", "--dask", cluster.scheduler_address]
        subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
END
    cmp desk.cubby dask.cubby
}

use_demo() { cubbylm demo | grep 'Which locker'; }

use_lab() { cubbylm lab census desk.cubby -o "$name-lab" >/dev/null && ls "$name-lab"/*.html; }

use_llm() {
    python -c "import tokenizers
made = tokenizers.ByteLevelBPETokenizer()
made.train('$desk', 400, show_progress=False)
made.save('tokenizer.json')"
    cubbylm train $desk --tokenizer tokenizer.json -o drafter.cubby
    cubbylm eval drafter.cubby $desk | grep 'tokens a step'
}

use_mcp() {
    python -c "import anyio, mcp
async def main():
    server = mcp.StdioServerParameters(command='cubbylm', args=['mcp', '$name.db'])
    async with mcp.Client(server) as client:
        print(await client.call_tool('ask', {'question': 'Which locker does Ana have?'}))
anyio.run(main)" | grep -o 47
}

use_serve() {
    python -c "import subprocess, urllib.request
line = 'cubbylm serve desk.cubby --port 0'.split()
with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
    address = next(each for each in server.stderr if 'serving on' in each).split()[-1]
    try:
        for path in '/', '/playground/textbox.js', '/v1/models':
            print(urllib.request.urlopen(address + path).status, path)
    finally:
        server.terminate()"
}

use_web() { PATH=$bin cubbylm export desk.cubby -o "$name-site" && ls "$name-site/cubbylm.wasm"; }

for name in lowest newest; do (
    bin=$scratch/$name/bin PATH=$scratch/$name/bin:$PATH
    export XDG_CACHE_HOME=$scratch/$name-cache
    pip install --quiet --constraint "$name.txt" "cubbylm @ ${source[$name]}"
    use_nothing
    pip list --format freeze >before.txt
    for extra in data demo lab llm mcp serve web; do
        echo "== $name, $extra"
        pip install --quiet --constraint "$name.txt" "cubbylm[$extra] @ ${source[$name]}"
        "use_$extra"
        pip list --format freeze | cut -d= -f1 | grep -vxFf <(cut -d= -f1 before.txt) |
            xargs pip uninstall --quiet --yes
    done
) done

# The whole suite, against the wheel and the lowest versions.
lowest/bin/pip install --quiet --constraint lowest.txt "cubbylm[dev] @ ${source[lowest]}"
cd clone && ../lowest/bin/pytest --disable-warnings --ignore tests/test_playground.py --ignore tests/test_textbox.py
