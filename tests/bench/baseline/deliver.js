import { createHmac } from "node:crypto";

import { Agent } from "undici";

const TIMEOUT_MS = 10_000;
const KEPT_REPLY_BYTES = 4096;

const agent = new Agent({ connections: 100, headersTimeout: TIMEOUT_MS, bodyTimeout: TIMEOUT_MS });

/**
 * Signs as Standard Webhooks says, and posts through undici's lowest and fastest interface.
 *
 * @param {import("./store.js").Endpoint} endpoint
 * @param {string} id
 * @param {Buffer} body
 * @returns {Promise<{status: number | null, response: string}>} never rejects
 */
function post({ origin, path, secret }, id, body) {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const mac = createHmac("sha256", secret).update(`${id}.${timestamp}.`).update(body);
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${mac.digest("base64")}`,
  };

  return new Promise((resolve) => {
    let status = 0;
    let response = "";
    agent.dispatch(
      { origin, path, method: "POST", headers, body },
      {
        onConnect() {},
        onHeaders(statusCode) {
          status = statusCode;
          return true;
        },
        onData(chunk) {
          response += chunk.toString("utf8", 0, Math.max(0, KEPT_REPLY_BYTES - response.length));
          return true;
        },
        onComplete: () => resolve({ status, response }),
        onError: (error) => resolve({ status: null, response: error.message }),
      },
    );
  });
}

/**
 * @param {import("./store.js").Store} store
 * @returns {import("graphile-worker").Task} makes one attempt; throwing schedules the next
 */
export function deliverTask(store) {
  return async (payload, { job }) => {
    const { event, endpoint } = /** @type {import("./store.js").Delivery} */ (payload);
    const target = store.endpoints.get(endpoint);
    const body = await store.readBody(event);
    if (!target || !body) throw new Error("the endpoint or the event is gone");

    const started = Date.now();
    const { status, response } = await post(target, event, Buffer.from(body));
    const duration = Date.now() - started;
    const number = job.attempts;
    await store.recordAttempt({ event, endpoint, number, started, duration, status, response });
    if (status === null || status < 200 || status > 299) throw new Error(`failed: ${status}`);
  };
}
