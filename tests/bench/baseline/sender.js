// A webhook sender as one would build it on Node: the peer that hookd is measured against.
// It speaks the part of hookd's API that the benchmark uses, and prints its port once ready.
// Usage: node sender.js DATABASE_URL, on an empty database, with the API's key in API_KEY.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";

import { Logger, run } from "graphile-worker";
import pg from "pg";

import { deliverTask } from "./deliver.js";
import { Store } from "./store.js";

const WORKERS = 1000;

const pool = new pg.Pool({
  connectionString: process.argv[2],
  max: 10,
  // Plans made while the tables were empty must not scan them once they are full.
  options: "-c jit=off -c enable_seqscan=off -c enable_bitmapscan=off",
});
pool.on("error", console.error);
pool.on("connect", (client) => client.on("error", console.error));
await pool.query(await readFile(new URL("schema.sql", import.meta.url), "utf8"));

const store = new Store(pool);

await run({
  pgPool: pool,
  taskList: { deliver: deliverTask(store) },
  crontab: "",
  noHandleSignals: true,
  // By default there is a line for every job.
  logger: new Logger(() => (level, message) => {
    if (level === "error") console.error(message);
  }),
  preset: {
    worker: {
      concurrentJobs: WORKERS,
      localQueue: { size: WORKERS + 1 },
      completeJobBatchDelay: 25,
      failJobBatchDelay: 25,
    },
  },
});

/** @type {Record<string, {status: number, act: (input: any) => Promise<unknown>}>} */
const routes = {
  "/v1/endpoints": { status: 201, act: (endpoint) => store.addEndpoint(endpoint) },
  "/v1/events": { status: 202, act: (event) => store.publish(event) },
};

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {Buffer} body
 * @returns {Promise<[number, unknown]>}
 */
async function answer({ method, url = "", headers }, body) {
  const route = routes[url];
  if (headers.authorization !== `Bearer ${process.env.API_KEY}`) return [401, { detail: "no key" }];
  if (method !== "POST" || !route) return [404, { detail: "no such route" }];
  try {
    return [route.status, await route.act(JSON.parse(body.toString()))];
  } catch (error) {
    return [error instanceof SyntaxError ? 400 : 500, { detail: String(error) }];
  }
}

const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  /** @type {Buffer[]} */
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", async () => {
    const [status, result] = await answer(request, Buffer.concat(chunks));
    const text = JSON.stringify(result);
    const length = Buffer.byteLength(text);
    response.writeHead(status, { "content-type": "application/json", "content-length": length });
    response.end(text);
  });
});
server.listen(0, "127.0.0.1", () => {
  console.log(/** @type {import("node:net").AddressInfo} */ (server.address()).port);
});
