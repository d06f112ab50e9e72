import { randomBytes, randomUUID } from "node:crypto";

import { batcher } from "./batcher.js";

/**
 * @typedef {{id: number, origin: string, path: string, secret: Buffer}} Endpoint
 * @typedef {{tenant: string, type: string, data: unknown}} NewEvent
 * @typedef {{id: string, tenant: string, type: string, body: string}} StoredEvent
 * @typedef {{event: string, endpoint: number}} Delivery
 * @typedef {Delivery & {number: number, started: number, duration: number,
 *                       status: number | null, response: string}} Attempt
 */

// Bodies travel as one string, split on a character that JSON never holds bare: the driver's
// array encoding would escape every quote in them, and PostgreSQL would undo that.
const SEPARATOR = "\n";

const INSERT_EVENTS = `
  WITH stored AS (
    INSERT INTO events
    SELECT * FROM unnest($1::uuid[], $2::text[], $3::text[], string_to_array($4, $5))
  )
  SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
    SELECT ('deliver', delivery, NULL, NULL, 8, NULL, NULL, NULL)::graphile_worker.job_spec
    FROM json_array_elements($6) delivery))`;

const SELECT_BODIES = `
  SELECT (SELECT body FROM events WHERE id = wanted) FROM unnest($1::uuid[]) wanted`;

const INSERT_ATTEMPTS = `
  INSERT INTO attempts
  SELECT event, endpoint, number, to_timestamp(started / 1000), duration, status, response
  FROM json_to_recordset($1) AS attempt(
    event uuid, endpoint int, number int, started float8, duration int, status int, response text)`;

/** @returns {string} a UUID of version 7, so that index inserts stay together */
function newEventId() {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

/** The sender's tables. Every busy read and write is a batch, and a prepared statement. */
export class Store {
  /** @type {Map<number, Endpoint>} */
  endpoints = new Map();
  /** @type {Map<string, number[]>} */
  #subscribers = new Map();
  #pool;

  /** @param {import("pg").Pool} pool */
  constructor(pool) {
    this.#pool = pool;
  }

  /**
   * @param {{tenant: string, url: string}} endpoint
   * @returns {Promise<{id: string}>}
   */
  async addEndpoint({ tenant, url }) {
    const { origin, pathname: path } = new URL(url);
    const secret = randomBytes(32);
    const { rows } = await this.#pool.query(
      "INSERT INTO endpoints (tenant, url, secret) VALUES ($1, $2, $3) RETURNING id",
      [tenant, url, secret],
    );
    const { id } = rows[0];
    this.endpoints.set(id, { id, origin, path, secret });
    this.#subscribers.set(tenant, [...(this.#subscribers.get(tenant) ?? []), id]);
    return { id: String(id) };
  }

  /**
   * Resolves once the event and its jobs are committed.
   *
   * @param {NewEvent} event
   * @returns {Promise<{event_id: string}>}
   */
  async publish({ tenant, type, data }) {
    const id = newEventId();
    const body = JSON.stringify({ event_id: id, type, timestamp: new Date().toISOString(), data });
    await this.#insertEvent({ id, tenant, type, body });
    return { event_id: id };
  }

  #insertEvent = batcher(async (/** @type {StoredEvent[]} */ events) => {
    const deliveries = events.flatMap(({ id, tenant }) =>
      (this.#subscribers.get(tenant) ?? []).map((endpoint) => ({ event: id, endpoint })),
    );
    const values = [
      events.map(({ id }) => id),
      events.map(({ tenant }) => tenant),
      events.map(({ type }) => type),
      events.map(({ body }) => body).join(SEPARATOR),
      SEPARATOR,
      JSON.stringify(deliveries),
    ];
    await this.#pool.query({ name: "events", text: INSERT_EVENTS, values });
  });

  readBody = batcher(async (/** @type {string[]} */ ids) => {
    const { rows } = await this.#pool.query({ name: "bodies", text: SELECT_BODIES, values: [ids] });
    return rows.map(({ body }) => /** @type {string} */ (body));
  });

  recordAttempt = batcher(async (/** @type {Attempt[]} */ attempts) => {
    const values = [JSON.stringify(attempts)];
    await this.#pool.query({ name: "attempts", text: INSERT_ATTEMPTS, values });
  });
}
