/**
 * Group commit: whatever arrives while one write is under way goes into the next.
 *
 * @template Item, Result
 * @param {(items: Item[]) => Promise<Result[] | void>} write gives one result for each item, or none
 * @param {number} limit the most items in one write
 * @returns {(item: Item) => Promise<Result | undefined>} settles once the item's write has
 */
export function batcher(write, limit = 1000) {
  /** @type {{item: Item, resolve: (result?: Result) => void, reject: (error: unknown) => void}[]} */
  const waiting = [];
  let writing = false;

  async function drain() {
    while (waiting.length > 0) {
      const batch = waiting.splice(0, limit);
      try {
        const results = await write(batch.map(({ item }) => item));
        batch.forEach(({ resolve }, index) => resolve(results ? results[index] : undefined));
      } catch (error) {
        batch.forEach(({ reject }) => reject(error));
      }
    }
    writing = false;
  }

  return (item) =>
    new Promise((resolve, reject) => {
      waiting.push({ item, resolve, reject });
      if (!writing) {
        writing = true;
        setImmediate(drain);
      }
    });
}
