const { deepEqual: expect } = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');
const { createClient, createSentinel } = require('redis');
const { url, sentinels, jobNumbers, report, main } = require('./settings');

async function connect() {
  const redis = url ? createClient({ url }) : createSentinel({ name: 'quolist', sentinelRootNodes: sentinels });
  await redis.on('error', console.error).connect();
  return redis;
}

main({
  async work() {
    const redis = await connect();
    for (;;) {
      try {
        report((await redis.blPop('jobs', 0)).element);
      } catch (error) {
        console.error(error);
        await sleep(100);
      }
    }
  },

  async submit() {
    const redis = await connect();
    for await (const number of jobNumbers()) await redis.rPush('jobs', number);
    await redis.close();
  },

  async check() {
    const redis = await connect();
    expect(await redis.rPush('jobs', ['b', 'c', 'e']), 3);
    expect(await redis.lPush('jobs', 'a'), 4);
    expect(await redis.lInsert('jobs', 'BEFORE', 'e', 'd'), 5);
    expect(await redis.lPos('jobs', 'c'), 2);
    expect(await redis.lRange('jobs', 0, -1), ['a', 'b', 'c', 'd', 'e']);
    expect(await redis.brPop(['none', 'jobs'], 1), { key: 'jobs', element: 'e' });
    expect(await redis.blMove('jobs', 'active', 'LEFT', 'RIGHT', 1), 'a');
    expect(await redis.lmPop(['none', 'jobs'], 'LEFT', { COUNT: 2 }), ['jobs', ['b', 'c']]);
    expect(await redis.multi().lRem('active', 1, 'a').lPop('jobs').lLen('jobs').exec(), [1, 'd', 0]);
    expect(await redis.blPop('jobs', 0.01), null);
    await redis.close();
  },
});
