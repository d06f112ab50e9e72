"""Idempotent by a key with a time to live in Redis. Needs REDIS_URL.

The effect is a job pushed on a list in the same Redis, so one script makes the key and the effect
together. An effect elsewhere cannot be made with its key: a crash between the two then loses the
event or repeats it.
"""

import json
import os
import uuid

import redis
from serving import Reply, Request, serve

REMEMBER_SECONDS = 7 * 24 * 3600  # well past the retry window; a later replay is a new event

store = redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
enqueue_once = store.register_script("""
    local first = redis.call('GET', KEYS[1])
    if first then return first end
    redis.call('RPUSH', KEYS[2], ARGV[3])
    redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
    return ARGV[1]
""")


def handle(request: Request) -> Reply:
    job_id = f"job_{uuid.uuid4().hex}"
    job = json.dumps({"id": job_id, "event": request.event})
    keys = [f"webhook:{request.event_id}", "jobs"]
    return Reply(200, enqueue_once(keys, [job_id, REMEMBER_SECONDS, job]))


if __name__ == "__main__":
    serve(POST=handle)
