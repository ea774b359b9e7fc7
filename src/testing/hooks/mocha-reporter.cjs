// A reporter for Mocha that prints the failures, and keeps a record of each test.
'use strict';
const fs = require('fs');

const records = String(process.env.SOCRATIC_MOCHA);

/** @type {(test: any, outcome: string, error?: Error) => void} */
function add(test, outcome, error) {
  const suite = test.parent ? test.parent.titlePath().join(' > ') : '';
  const message = error ? String(error.message).slice(0, 2000) : '';
  const record = { file: test.file || '', suite, name: test.title, outcome, message };
  fs.appendFileSync(records, `${JSON.stringify(record)}\n`);
  process.stdout.write(`${outcome}: ${suite} ${test.title}\n${error ? `${error.stack || message}\n` : ''}`);
}

/** @param {import('events').EventEmitter} runner */
module.exports = function Reporter(runner) {
  fs.appendFileSync(records, '');
  runner.on('pass', (test) => add(test, 'passed'));
  runner.on('pending', (test) => add(test, 'skipped'));
  runner.on('fail', (test, error) => add(test, test.type === 'test' ? 'failed' : 'broken', error));
};
