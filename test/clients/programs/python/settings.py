"""Where the cluster is, and what every Python program shares."""

import os
import sys

import redis

URL = os.environ.get("REDIS_URL")
SENTINELS = [] if URL else [(host, int(port)) for host, port in (a.split(":") for a in os.environ["SENTINELS"].split(","))]
# By default redis-py retries a dead Sentinel for seconds before it asks the next.
SENTINEL_KWARGS = {"retry": None}


def connect(**options):
    if URL:
        return redis.Redis.from_url(URL, **options)
    return redis.Sentinel(SENTINELS, sentinel_kwargs=SENTINEL_KWARGS, **options).master_for("quolist")


def job_numbers():
    return (int(line) for line in sys.stdin)


def report(number):
    # One write, past any redirection, so that workers' lines cannot mix.
    os.write(1, f"\ndone {number}\n".encode())


def expect(got, want):
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def main(*verbs):
    {verb.__name__: verb for verb in verbs}[sys.argv[1]]()
