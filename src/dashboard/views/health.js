// How an endpoint is doing, and why its deliveries wait.

import { count, sentence } from "../app/format.js";
import { badge, relativeTime } from "../ui/parts.js";

/** @type {Record<string, string>} */
const DISABLED_REASONS = {
  manual: "Someone disabled it.",
  gone: "It answered 410 Gone.",
  failing: "It failed for too long.",
};

/** @param {Endpoint} endpoint */
export function healthBadge({ status, health }) {
  if (status === "paused") return badge("Paused", "warn");
  if (status === "disabled") return badge("Disabled", "plain");
  if (health.state === "breaker_open") return badge("Down", "bad");
  return health.state === "failing" ? badge("Failing", "bad") : badge("Active", "good");
}

/** @param {Endpoint["health"]} health */
function failureStory({ failures, failing_since, last_error, notified_at }) {
  return [
    `${count(failures, "attempt")} in a row failed, starting `,
    relativeTime(failing_since),
    ". ",
    last_error && `Last error: ${sentence(last_error)} `,
    notified_at && ["An alert went out ", relativeTime(notified_at), ". "],
  ];
}

/** @param {string | null} at */
function nextProbe(at) {
  return at && Date.parse(at) > Date.now()
    ? ["The next probe is due ", relativeTime(at), "."]
    : "The next probe goes out as soon as a delivery is due.";
}

/**
 * What holds the endpoint's deliveries back; null if nothing does.
 * @param {Endpoint} endpoint @returns {[Tone, string, Child] | null}
 */
export function obstacle({ status, health }) {
  if (status === "paused") {
    return [
      "warn",
      "The endpoint is paused",
      "New events are queued for it, and are sent once it is resumed.",
    ];
  }
  if (status === "disabled") {
    const reason = health.disabled_reason ?? "manual";
    return [
      "plain",
      "The endpoint is disabled",
      [
        DISABLED_REASONS[reason] ?? sentence(reason),
        " No deliveries are made for new events. Enable it, then replay what it missed.",
      ],
    ];
  }
  if (health.state === "breaker_open") {
    return [
      "bad",
      "Deliveries are waiting, because the endpoint seems to be down",
      [
        failureStory(health),
        "One delivery at a time is sent as a probe, and the rest follow when one succeeds. ",
        nextProbe(health.next_probe_at),
      ],
    ];
  }
  if (health.held_until) {
    return [
      "warn",
      "Deliveries are waiting, because the endpoint asked for a break",
      ["It answered with Retry-After. Sending resumes ", relativeTime(health.held_until), "."],
    ];
  }
  if (health.state === "failing") {
    return [
      "bad",
      "The endpoint is failing",
      [failureStory(health), "Each delivery is retried on its own schedule."],
    ];
  }
  return null;
}
