#!/usr/bin/env bash
# Install the committed project into clean environments outside the checkout, and use it there:
# from a wheel with the lowest versions that it declares, and from a git URL with the newest.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$checkout" clone
for name in lowest newest; do python3 -m venv "$name"; done
newest/bin/pip wheel --quiet --no-deps ./clone
lowest=$(grep -oE '"[a-z-]+>=[0-9.]+"' clone/pyproject.toml | grep -v hatchling | tr -d '"' | sed 's/>=/==/')
# shellcheck disable=SC2086
lowest/bin/pip install --quiet ./cubbylm-*.whl $lowest
newest/bin/pip install --quiet "git+file://$checkout"

for name in lowest newest; do
    cubbylm=$name/bin/cubbylm
    $cubbylm train clone/examples/desk.jsonl -o "$name.cubby"
    $cubbylm suggest "$name.cubby" "I would like t" | grep '^to '
    $cubbylm memory "$name.db" tell "Ana's locker is 47."
    $cubbylm memory "$name.db" ask "Which locker is Ana's?" | grep -x 47
done
(newest/bin/cubbylm serve newest.cubby 2>&1 || true) | grep 'pip install'
(newest/bin/cubbylm mcp newest.db 2>&1 || true) | grep 'pip install'

# The whole suite, against the wheel and the lowest versions.
lowest/bin/pip install --quiet "$(ls ./cubbylm-*.whl)[dev]" $lowest
rm -r clone/src
cd clone && ../lowest/bin/pytest
