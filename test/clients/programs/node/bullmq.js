const assert = require('node:assert/strict');
const { FlowProducer, Queue, QueueEvents, Worker } = require('bullmq');
const { url, sentinels, jobNumbers, report, main } = require('./settings');

const connection = url ? { url } : { sentinels, name: 'quolist' };

const handlers = {
  async plain({ data }) {
    report(data);
    return data;
  },
  async flaky({ data, attemptsMade }) {
    if (attemptsMade === 0) throw new Error('the first attempt fails');
    return { double: 2 * data, attempt: attemptsMade + 1 };
  },
  async total(job) {
    return Object.values(await job.getChildrenValues()).reduce((a, b) => a + b);
  },
};

main({
  work() {
    const worker = new Worker('jobs', (job) => handlers[job.name](job), { connection });
    worker.on('error', console.error);
    process.on('SIGTERM', () => worker.close());
  },

  async submit() {
    const queue = new Queue('jobs', { connection });
    for await (const number of jobNumbers()) await queue.add('plain', Number(number));
    await queue.close();
  },

  async check() {
    const queue = new Queue('jobs', { connection });
    const events = new QueueEvents('jobs', { connection, lastEventId: '0' });
    const flows = new FlowProducer({ connection });

    const job = await queue.add('flaky', 21, { attempts: 2, backoff: 1000 });
    assert.deepEqual(await job.waitUntilFinished(events), { double: 42, attempt: 2 });

    const children = [4, 5].map((data) => ({ name: 'plain', queueName: 'jobs', data, opts: { priority: data } }));
    const flow = await flows.add({ name: 'total', queueName: 'jobs', children });
    assert.equal(await flow.job.waitUntilFinished(events), 9);

    await queue.upsertJobScheduler('yearly', { pattern: '0 0 29 2 *' }, { name: 'plain', data: 0 });
    assert.deepEqual(await queue.getJobCounts('active', 'delayed', 'failed'), { active: 0, delayed: 1, failed: 0 });
    assert.ok((await queue.clean(0, 100, 'completed')).includes(job.id));
    await queue.obliterate();
    await Promise.all([queue.close(), events.close(), flows.close()]);
  },
});
