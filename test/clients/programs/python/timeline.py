"""A timeline keeps ids in a list, posts in hashes and their previews in strings."""

from concurrent.futures import ThreadPoolExecutor

from settings import connect, expect, main

POSTS, PAGE = 500, 25
r = connect(decode_responses=True)


def post(number):
    return {"author": f"user{number % 7}", "text": f"post {number}"}


def publish_all():
    for number in range(POSTS):
        # No transaction: the order of a pipeline holds across shards.
        pipe = r.pipeline(transaction=False)
        pipe.hset(f"post:{number}", mapping=post(number))
        pipe.set(f"preview:{number}", post(number)["text"])
        pipe.lpush("timeline", number)
        pipe.execute()


def read_page(page):
    numbers = [int(n) for n in r.lrange("timeline", page * PAGE, (page + 1) * PAGE - 1)]
    if numbers:
        pipe = r.pipeline(transaction=False)
        for number in numbers:
            pipe.hgetall(f"post:{number}")
        expect(pipe.execute(), [post(number) for number in numbers])
        expect(r.mget(f"preview:{number}" for number in numbers), [post(number)["text"] for number in numbers])
    return numbers


def check():
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(publish_all)
        while not writer.done():
            read_page(0)
        writer.result()
    pages = [read_page(page) for page in range(POSTS // PAGE + 1)]
    expect(sum(pages, []), list(reversed(range(POSTS))))


main(check)
