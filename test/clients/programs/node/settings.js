// Where the cluster is, and what every Node.js program shares.

const readline = require('node:readline');

exports.url = process.env.REDIS_URL;
exports.sentinels = exports.url
  ? []
  : process.env.SENTINELS.split(',').map((address) => {
      const [host, port] = address.split(':');
      return { host, port: Number(port) };
    });

exports.jobNumbers = () => readline.createInterface({ input: process.stdin });

exports.report = (number) => console.log(`done ${number}`);

// A rejected promise ends the process with a failure.
exports.main = (verbs) => verbs[process.argv[2]]();
