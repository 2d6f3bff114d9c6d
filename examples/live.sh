# Plays three weeks of flights into the dashboard in about three minutes. Ctrl-C stops it.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap exit INT TERM
echo "Open http://127.0.0.1:${HTTP_PORT:-8000}/?k=6&last=2d"
streamcore replay "$(dirname "$0")/data/flights.csv.gz" --time time_hour --speed 10000 |
    streamcore serve - --state "$work/flights.sc" --port "${HTTP_PORT:-8000}" --time time_hour \
        --features dep_delay,arr_delay,air_time,distance --scale standard --keep carrier,dest
