"""List calls through redis-py."""

import time

import redis

from settings import connect, expect, job_numbers, main, report


def work():
    r = connect()
    while True:
        try:
            report(int(r.blpop("jobs")[1]))
        except redis.ConnectionError as error:
            print(error, flush=True)
            time.sleep(0.1)


def submit():
    r = connect()
    for number in job_numbers():
        r.rpush("jobs", number)


def check():
    for protocol in 2, 3:
        r = connect(protocol=protocol, decode_responses=True)
        expect(r.rpush("jobs", "b", "c", "e"), 3)
        expect(r.lpush("jobs", "a"), 4)
        expect(r.linsert("jobs", "BEFORE", "e", "d"), 5)
        expect(r.lpos("jobs", "c"), 2)
        expect(r.lrange("jobs", 0, -1), ["a", "b", "c", "d", "e"])
        expect(list(r.brpop(["none", "jobs"], 1)), ["jobs", "e"])
        expect(r.blmove("jobs", "active", 1, "LEFT", "RIGHT"), "a")
        expect(r.lmpop(2, "none", "jobs", direction="LEFT", count=2), ["jobs", ["b", "c"]])
        expect(r.pipeline().lrem("active", 1, "a").lpop("jobs").llen("jobs").execute(), [1, "d", 0])
        expect(r.blpop("jobs", 0.01), None)


main(work, submit, check)
