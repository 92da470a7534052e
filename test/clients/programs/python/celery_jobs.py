from celery import Celery, chord

from settings import SENTINEL_KWARGS, SENTINELS, URL, expect, job_numbers, main, report

url = URL or ";".join(f"sentinel://{host}:{port}" for host, port in SENTINELS)
app = Celery("celery_jobs", broker=url, backend=url)
if SENTINELS:
    options = {"master_name": "quolist", "sentinel_kwargs": SENTINEL_KWARGS}
    app.conf.update(broker_transport_options=options, result_backend_transport_options=options)


@app.task
def plain(number):
    report(number)
    return number


@app.task(bind=True)
def flaky(self, number):
    if self.request.retries == 0:
        raise self.retry(countdown=1)
    return {"double": 2 * number, "attempt": self.request.retries + 1}


@app.task
def total(numbers):
    return sum(numbers)


def submit():
    for number, result in [(number, plain.delay(number)) for number in job_numbers()]:
        expect(result.get(), number)


def check():
    expect(flaky.delay(21).get(), {"double": 42, "attempt": 2})
    expect(plain.apply_async([7], priority=6).get(), 7)
    expect(chord(plain.s(number) for number in range(5))(total.s()).get(), 10)
    (reply,) = app.control.ping(timeout=30, limit=1)
    expect(list(reply.values()), [{"ok": "pong"}])


if __name__ == "__main__":
    main(submit, check)
