// A reporter for `node --test` that keeps a record of each test.
import { resolve } from 'node:path';

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* report(events) {
  /** @type {string[]} The titles of the tests that have started, by depth. */
  const titles = [];

  for await (const { type, data } of events) {
    if (type === 'test:start') titles[data.nesting] = data.name;
    if (type !== 'test:pass' && type !== 'test:fail') continue;

    const error = data.details?.error;
    const isFile = data.nesting === 0 && resolve(data.name) === data.file;
    const isGroup = isFile || data.details?.type === 'suite';
    if (isGroup && (!error || error.failureType === 'subtestsFailed')) continue;

    const isBroken = isGroup || ['hookFailed', 'cancelledByParent'].includes(error?.failureType);
    const ran = error ? (isBroken ? 'broken' : 'failed') : 'passed';
    const record = {
      file: data.file ?? '',
      suite: titles.slice(0, data.nesting).join(' > '),
      name: isFile ? '' : data.name,
      outcome: data.skip || data.todo ? 'skipped' : ran,
      message: String(error?.message ?? '').slice(0, 2000),
    };
    yield `${JSON.stringify(record)}\n`;
  }
}
