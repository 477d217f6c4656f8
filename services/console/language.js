// Wording and number formats in the reader's language. English is written in place, and zh.js translates it.
import zh from "./zh.js";

export let language = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  localStorage.setItem("language", language);
}

/** Each {} takes the next of `values`. */
export function t(english, ...values) {
  const text = language === "zh" ? zh[english] : english;
  return text.replaceAll("{}", () => values.shift());
}

export const number = (value, digits = 0) => value.toLocaleString(language, { maximumFractionDigits: digits });

export const moment = (time) =>
  new Date(time).toLocaleString(language, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** A position in a recording: 1:05, or 2:01:05. */
export function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

/** A length of time, in the unit that suits it. */
export function span(seconds) {
  if (seconds > 0 && seconds < 1) return t("{} ms", number(seconds * 1000));
  if (seconds < 120) return t("{} s", number(seconds, 1));
  return seconds < 7200 ? t("{} min", number(seconds / 60, 1)) : t("{} h", number(seconds / 3600, 1));
}

export const speaker = (channel) => t("Speaker {}", channel + 1);

export const stateName = (state) =>
  ({
    queued: t("Waiting"), paused: t("Paused"), running: t("Running"), retrying: t("Retrying"), done: t("Done"),
    failed: t("Failed"), cancelled: t("Cancelled"), building: t("Building"), ready: t("Ready"), current: t("In use"),
  })[state];

export const stageName = (stage) =>
  ({ vad: t("Finding speech"), acoustic: t("Encoder"), decoder: t("Search"), punct: t("Punctuation"), live: t("Live"), triton: "Triton" })[stage] ?? stage;
