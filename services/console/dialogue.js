// A transcript as the turns of a conversation, with words to click.
import { pageSignal } from "./api.js";
import { fill, h } from "./dom.js";
import { clock, speaker, t } from "./language.js";

const DOUBTFUL_BELOW = 0.7;
const HOLD_SECONDS = 1.5;
const MOST_TURN_SECONDS = 40;
const UNSPACED = /[\u3000-\u303f\p{Script=Han}\uff00-\uffef]/u;

/** What stands between two words: a space, except beside a Chinese character or mark. */
export const gap = (before, after) => (!before || UNSPACED.test([...before].at(-1) + [...after][0]) ? "" : " ");

/** Someone who goes on with a sentence keeps the turn, whatever the other said meanwhile. */
function turnsOf(segments) {
  const [turns, latest] = [[], new Map()];
  for (const { channel, start, end, text, words } of segments) {
    const turn = latest.get(channel);
    const goesOn = turn && start - turn.end < HOLD_SECONDS && (turn === turns.at(-1) || !/[.?!。？！]$/.test(turn.text));
    if (goesOn && end - turn.start < MOST_TURN_SECONDS) {
      Object.assign(turn, { end, text: turn.text + gap(turn.text, text) + text, words: turn.words.concat(words) });
    } else {
      turns.push({ channel, start, end, text, words });
      latest.set(channel, turns.at(-1));
    }
  }
  return turns;
}

/** Gives each word of a turn its own element. Done only near the screen, as a long recording has 100,000 words. */
function spell(turn, hotwords) {
  const hits = hotwords.filter((hit) => hit.channel === turn.channel && hit.start < turn.end && hit.end > turn.start);
  turn.spans = turn.words.map(({ word, start, end, confidence }) => {
    const hit = hits.find((each) => Math.min(end, each.end) - Math.max(start, each.start) > 0.01);
    const title = [hit && t("Hotword: {}", hit.phrase), t("Confidence {}%", Math.round(confidence * 100))].filter(Boolean).join(" · ");
    return h(`${hit ? "mark" : "span"}.word${confidence < DOUBTFUL_BELOW ? ".doubtful" : ""}`, { title, tabindex: -1 }, word);
  });
  fill(turn.paragraph, turn.spans.map((element, place) => [gap(turn.words[place - 1]?.word, turn.words[place].word), element]));
}

export const turnElement = (channel, named, time, paragraph) =>
  h(`div.turn.channel-${channel % 4}`, h("div.speaker", named && h("b", speaker(channel)), time), paragraph);

export function dialogue(transcript, player) {
  const turns = turnsOf(transcript.segments);
  const named = new Set(turns.map((turn) => turn.channel)).size > 1;
  const near = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      near.unobserve(target);
      spell(byElement.get(target), transcript.hotwords);
    }
  }, { rootMargin: "1500px" });
  pageSignal().addEventListener("abort", () => near.disconnect());

  const byElement = new Map(turns.map((turn) => {
    const placeOf = (event) => turn.spans?.indexOf(event.target) ?? -1;
    const play = (event) => placeOf(event) >= 0 && player && player.play(turn.words[placeOf(event)].start);
    const onkeydown = (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      if (step) turn.spans?.[placeOf(event) + step]?.focus();
      return event.key === "Enter" && play(event);
    };
    const time = player
      ? h("button.time", { type: "button", onclick: () => player.play(turn.start), "aria-label": t("Play from {}", clock(turn.start)) }, clock(turn.start))
      : h("span.time", clock(turn.start));
    turn.paragraph = h("p", { onclick: (event) => getSelection().isCollapsed && play(event) }, turn.text);
    const element = h("div", { onkeydown }, turnElement(turn.channel, named, time, turn.paragraph));
    near.observe(element);
    return [element, turn];
  }));

  let lit = [];
  const light = (time) => {
    const now = turns
      .filter((turn) => turn.spans && turn.start <= time && time < turn.end)
      .map((turn) => turn.spans[turn.words.findLastIndex((word) => word.start <= time)]);
    for (const element of lit) element.classList.toggle("now", now.includes(element));
    for (const element of now) element.classList.add("now");
    lit = now;
  };
  const reveal = (time) => (turns.find((turn) => turn.end > time) ?? turns.at(-1)).paragraph.scrollIntoView({ block: "nearest" });
  if (player) Object.assign(player, { onTime: light, onJump: reveal });
  return h(`div.dialogue${player ? ".audible" : ""}`, { lang: transcript.language }, [...byElement.keys()]);
}
