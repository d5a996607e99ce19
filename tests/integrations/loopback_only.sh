#!/bin/sh
# Runs a command in a network namespace that has only loopback, so that Ray and wandb can reach nothing outside.
# Where there are no namespaces the command runs as it is, and the tests that would import them skip themselves.
for flags in --net "--net --map-root-user"; do
    if unshare $flags ip link set lo up 2>/dev/null; then
        exec unshare $flags sh -c 'ip link set lo up && exec "$@"' sh "$@"
    fi
done
exec "$@"
