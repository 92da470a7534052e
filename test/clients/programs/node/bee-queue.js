const assert = require('node:assert/strict');
const { once } = require('node:events');
const Queue = require('bee-queue');
const { url, jobNumbers, report, main } = require('./settings');

const open = () => new Queue('jobs', { redis: { url } });

main({
  work() {
    const queue = open();
    let attempt = 0;
    queue.process(async ({ data }) => {
      if (!data.flaky) return report(data.number);
      if (++attempt === 1) throw new Error('the first attempt fails');
      return { double: 2 * data.number, attempt };
    });
    process.on('SIGTERM', () => queue.close());
  },

  async submit() {
    const queue = open();
    for await (const number of jobNumbers()) await queue.createJob({ number }).save();
    await queue.close();
  },

  async check() {
    const queue = await open().ready();
    // The job's own events can arrive before save() returns.
    const succeeded = new Promise((resolve) => {
      queue.on('job succeeded', (id, result) => id === 'flaky' && resolve(result));
    });
    const retried = once(queue, 'job retrying');
    await queue.createJob({ flaky: true, number: 21 }).setId('flaky').retries(1).save();
    assert.equal((await retried)[0], 'flaky');
    assert.deepEqual(await succeeded, { double: 42, attempt: 2 });
    assert.equal(await queue.checkStalledJobs(), 0);
    const { waiting, active, failed } = await queue.checkHealth();
    assert.deepEqual([waiting, active, failed], [0, 0, 0]);
    await queue.close();
  },
});
