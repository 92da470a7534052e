const { deepEqual: expect } = require('node:assert/strict');
const Redis = require('ioredis');
const { url, sentinels, jobNumbers, report, main } = require('./settings');

const redis = new Redis(url ?? { sentinels, name: 'quolist' });

main({
  // ioredis itself resends a command whose connection was lost.
  async work() {
    for (;;) report((await redis.blpop('jobs', 0))[1]);
  },

  async submit() {
    for await (const number of jobNumbers()) await redis.rpush('jobs', number);
    await redis.quit();
  },

  async check() {
    expect(await redis.rpush('jobs', 'b', 'c', 'e'), 3);
    expect(await redis.lpush('jobs', 'a'), 4);
    expect(await redis.linsert('jobs', 'BEFORE', 'e', 'd'), 5);
    expect(await redis.lpos('jobs', 'c'), 2);
    expect(await redis.lrange('jobs', 0, -1), ['a', 'b', 'c', 'd', 'e']);
    expect(await redis.brpop('none', 'jobs', 1), ['jobs', 'e']);
    expect(await redis.blmove('jobs', 'active', 'LEFT', 'RIGHT', 1), 'a');
    expect(await redis.lmpop(2, 'none', 'jobs', 'LEFT', 'COUNT', 2), ['jobs', ['b', 'c']]);
    const replies = await redis.multi().lrem('active', 1, 'a').lpop('jobs').llen('jobs').exec();
    expect(replies, [[null, 1], [null, 'd'], [null, 0]]);
    expect(await redis.blpop('jobs', 0.01), null);
    await redis.quit();
  },
});
