import time

from rq import Queue, Retry, Worker, get_current_job
from rq.results import Result

from settings import connect, expect, job_numbers, main, report


def flaky(number):
    job = get_current_job()
    job.meta["attempt"] = job.meta.get("attempt", 0) + 1
    job.save_meta()
    if job.meta["attempt"] == 1:
        raise RuntimeError("the first attempt fails")
    return {"double": 2 * number, "attempt": job.meta["attempt"]}


def submit():
    queue = Queue(connection=connect())
    for number in job_numbers():
        job = queue.enqueue(report, number)
        expect(job.latest_result(timeout=30).type, Result.Type.SUCCESSFUL)


def check():
    queue = Queue(connection=connect())
    job = queue.enqueue("rq_jobs.flaky", 21, retry=Retry(max=1, interval=1))
    dependent = queue.enqueue(report, 7, depends_on=job)
    while dependent.get_status() != "finished":
        time.sleep(0.05)
    expect(job.return_value(), {"double": 42, "attempt": 2})
    expect(job.id in queue.finished_job_registry, True)
    expect(queue.failed_job_registry.count, 0)
    expect(len(Worker.all(queue=queue)), 1)


if __name__ == "__main__":
    main(submit, check)
