// The player. It holds one excerpt of a few minutes at a time, so that a recording of any length or format costs the same.
import { pageSignal, path, request } from "./api.js";
import { attempt, fill, h, select, svg } from "./dom.js";
import { clock, speaker, t } from "./language.js";

const MOST_EXCERPT_SECONDS = 240;
const LEAD_IN_SECONDS = 0.15;
const SKIP_SECONDS = 5;
const BARS = innerWidth < 600 ? 90 : 220;
const ICONS = { play: "M8 5v14l11-7z", pause: "M7 5h4v14H7zM13 5h4v14h-4z" };

/** One channel's peaks, as upright strokes in a box of BARS by 100. The square root lets quiet speech show. */
function strokes(samples) {
  const peaks = new Float32Array(BARS);
  samples.forEach((sample, place) => {
    const bar = Math.floor((place * BARS) / samples.length);
    peaks[bar] = Math.max(peaks[bar], Math.abs(sample));
  });
  const loudest = Math.max(0.05, ...peaks);
  return [...peaks].map((peak, bar) => {
    const height = Math.max(3, 96 * Math.sqrt(peak / loudest));
    return `M${bar + 0.5} ${(50 - height / 2).toFixed(1)}v${height.toFixed(1)}`;
  }).join("");
}

const drawing = (width, height, paths) => svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" }, paths);
const fractionAt = (event, element) => {
  const { left, width } = element.getBoundingClientRect();
  return Math.min(1, Math.max(0, (event.clientX - left) / width));
};

export class Player {
  onTime = () => {};
  onJump = () => {};
  #audio = new Audio();
  #excerpts = new Map(); // by number: the present one, and near its end the next
  #number = -1;
  #seeks = 0;
  #muted = new Set();
  #mixer = null;

  constructor(jobId, transcript) {
    this.jobId = jobId;
    this.duration = transcript.duration;
    this.count = Math.ceil(this.duration / MOST_EXCERPT_SECONDS);
    this.size = this.duration / this.count;
    this.icon = svg("path", { d: ICONS.play });
    this.toggle = h("button.play", { type: "button", "aria-label": t("Play"), onclick: () => this.#toggle() }, svg("svg", { viewBox: "0 0 24 24" }, this.icon));
    this.position = h("span.position");
    this.labels = h("div.labels");
    this.lanes = h("div.lanes");
    this.cursor = h("div.cursor");
    this.window = h("div.window");
    this.waves = h("div.waves", {
      role: "slider", tabindex: 0, "aria-label": t("Position"), "aria-valuemin": 0, "aria-valuemax": Math.floor(this.duration),
      onclick: (event) => this.#jump((Math.max(0, this.#number) + fractionAt(event, this.waves)) * this.size),
      onkeydown: (event) => this.#key(event),
    }, this.lanes, this.cursor);
    const speed = select([1, 1.25, 1.5, 2, 0.75].map((rate) => [rate, `${rate}×`]), {
      "aria-label": t("Speed"),
      onchange: () => (this.#audio.playbackRate = this.#audio.defaultPlaybackRate = Number(speed.value)),
    });
    this.element = h("section.card.player",
      h("div.row", this.toggle, this.position, this.count > 1 ? this.#overview(transcript) : h("div.grow"), speed),
      h("div.channels", this.labels, this.waves));
    this.#listen();
    attempt(() => this.#seek(0));
  }

  get time() {
    return Math.max(0, this.#number) * this.size + this.#audio.currentTime;
  }

  async play(time) {
    this.#mixer ??= new AudioContext(); // a browser allows it only in answer to a click or a key
    if (time !== undefined && !(await this.#seek(time - LEAD_IN_SECONDS))) return;
    this.#mix();
    await this.#audio.play();
  }

  #listen() {
    const signal = pageSignal();
    const audio = this.#audio;
    const follow = () => {
      this.#show();
      if (!audio.paused) this.frame = requestAnimationFrame(follow);
    };
    audio.onplay = audio.onpause = audio.onemptied = () => {
      this.icon.setAttribute("d", audio.paused ? ICONS.play : ICONS.pause);
      this.toggle.ariaLabel = audio.paused ? t("Play") : t("Pause");
      cancelAnimationFrame(this.frame);
      follow();
    };
    const hasNext = () => this.#number + 1 < this.count;
    audio.ontimeupdate = () => !audio.paused && hasNext() && this.size - audio.currentTime < 20 && this.#excerpt(this.#number + 1);
    audio.onended = () => hasNext() && attempt(async () => (await this.#seek((this.#number + 1) * this.size + 1e-6)) && audio.play());
    addEventListener("keydown", (event) => {
      if (event.key !== " " || event.target.closest("button, a, input, select, textarea")) return;
      event.preventDefault();
      attempt(() => this.#toggle());
    }, { signal });
    signal.addEventListener("abort", () => {
      audio.pause();
      URL.revokeObjectURL(audio.src);
      this.#mixer?.close();
    });
  }

  #toggle() {
    return this.#audio.paused ? this.play(this.#audio.ended || this.#number < 0 ? 0 : undefined) : this.#audio.pause();
  }

  #key(event) {
    const step = { ArrowLeft: -SKIP_SECONDS, ArrowRight: SKIP_SECONDS, PageUp: -this.size, PageDown: this.size, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    return this.#jump(this.time + step);
  }

  async #jump(time) {
    const playing = !this.#audio.paused;
    if (!(await this.#seek(time))) return;
    this.onJump(this.time);
    if (playing) await this.#audio.play();
  }

  /** Where each speaker talks, over the whole of a long recording. It comes from the transcript, with no audio read. */
  #overview({ segments }) {
    const channels = [...new Set(segments.map((segment) => segment.channel))].sort();
    const line = (channel, row) => svg(`path.channel-${channel % 4}`, {
      d: segments.filter((segment) => segment.channel === channel).map(({ start, end }) => `M${start} ${row + 0.5}H${end}`).join(""),
    });
    const element = h("div.overview.grow", {
      title: t("The whole recording. Click to go there."),
      onclick: (event) => this.#jump(fractionAt(event, element) * this.duration),
    }, drawing(this.duration, channels.length || 1, channels.map(line)), this.window);
    return element;
  }

  #excerpt(number) {
    const load = async () => {
      const query = { start: number * this.size, seconds: Math.max(0.01, this.size) };
      const blob = await (await request("GET", path`jobs/${this.jobId}/excerpt`, { query })).blob();
      const sound = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(await blob.arrayBuffer());
      return { blob, shapes: Array.from({ length: sound.numberOfChannels }, (_, channel) => strokes(sound.getChannelData(channel))) };
    };
    if (!this.#excerpts.has(number)) {
      this.#excerpts.set(number, load());
      this.#excerpts.get(number).catch(() => this.#excerpts.delete(number));
    }
    return this.#excerpts.get(number);
  }

  /** False if a later seek has overtaken this one. */
  async #seek(wanted) {
    const time = Math.min(Math.max(0, wanted), this.duration);
    const [number, turn] = [Math.min(Math.floor(time / this.size), this.count - 1), ++this.#seeks];
    if (number !== this.#number) {
      this.waves.ariaBusy = "true";
      const { blob, shapes } = await this.#excerpt(number).finally(() => turn === this.#seeks && (this.waves.ariaBusy = null));
      if (turn !== this.#seeks) return false;
      this.#excerpts.clear();
      this.#number = number;
      URL.revokeObjectURL(this.#audio.src);
      this.#audio.src = URL.createObjectURL(blob);
      this.#draw(shapes);
    }
    this.waves.ariaBusy = null;
    this.#audio.currentTime = time - number * this.size;
    this.#show();
    return true;
  }

  #draw(shapes) {
    const label = (_, channel) => {
      const onclick = () => {
        if (!this.#muted.delete(channel)) this.#muted.add(channel);
        this.#draw(shapes);
        this.#mix();
      };
      const state = { "aria-pressed": String(!this.#muted.has(channel)), "data-key": `channel-${channel}` };
      return h(`button.channel-${channel % 4}`, { type: "button", title: t("Switch this channel on or off"), onclick, ...state }, speaker(channel));
    };
    fill(this.labels, shapes.length > 1 && shapes.map(label));
    fill(this.lanes, shapes.map((d, channel) => drawing(BARS, 100, svg(`path.channel-${channel % 4}${this.#muted.has(channel) ? ".muted" : ""}`, { d }))));
    Object.assign(this.window.style, { left: `${(100 * this.#number) / this.count}%`, width: `${100 / this.count}%` });
  }

  /** Every channel goes to both ears. Left to itself, a browser would take six channels for surround sound. */
  #mix() {
    if (!this.#mixer) return;
    if (!this.splitter) {
      this.splitter = this.#mixer.createChannelSplitter(8);
      this.#mixer.createMediaElementSource(this.#audio).connect(this.splitter);
    }
    this.splitter.disconnect();
    for (let channel = 0; channel < this.lanes.children.length; channel++) {
      if (!this.#muted.has(channel)) this.splitter.connect(this.#mixer.destination, channel);
    }
  }

  #show() {
    this.cursor.style.left = `${Math.min(100, (100 * this.#audio.currentTime) / this.size)}%`;
    this.position.textContent = this.waves.ariaValueText = `${clock(this.time)} / ${clock(this.duration)}`;
    this.waves.ariaValueNow = Math.floor(this.time);
    this.onTime(this.time);
  }
}
