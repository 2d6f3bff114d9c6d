# Five days of made-up requests, and then live ones, on the dashboard. Ctrl-C stops it.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap exit INT TERM
echo "Open http://127.0.0.1:${HTTP_PORT:-8000}/ to see which incident is under way, and why."
python "$(dirname "$0")/traffic.py" --live |
    streamcore serve - --state "$work/requests.sc" --port "${HTTP_PORT:-8000}" --time ts --by tenant \
        --features 'log(latency_ms),log(bytes),log(db_calls)' --keep route,status
