// Speaking into the microphone, over the live WebSocket.
import { pageSignal, path, session } from "./api.js";
import { button, card, fill, h, working } from "./dom.js";
import { t } from "./language.js";

/** Calls `onPacket` with PCM until `close` is called. */
async function openMicrophone(onPacket) {
  if (!isSecureContext) throw new Error(t("Browsers allow the microphone only over https or on localhost."));
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
    throw new Error(t("The microphone is missing, or the browser was not allowed to use it."));
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("console/capture.js");
  const capture = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  capture.port.onmessage = ({ data }) => onPacket(data);
  context.createMediaStreamSource(stream).connect(capture);
  const close = () => {
    capture.port.onmessage = null;
    for (const track of stream.getTracks()) track.stop();
    if (context.state !== "closed") context.close();
  };
  return { rate: context.sampleRate, close };
}

export function microphone(readOptions) {
  const [controls, status, finals, partial] = [h("div.row"), h("div"), h("div", { "aria-live": "polite" }), h("p.quiet")];
  const level = h("meter", { "aria-label": t("Loudness") });
  const idle = (...more) => fill(controls, button("", [h("span.dot"), t("Start speaking")], start, { "data-key": "speak" }), more);

  async function start() {
    const signal = pageSignal();
    const early = []; // what is said before the server is ready
    let [ready, ended] = [false, false];
    const send = (data) => (ready ? socket.send(data) : early.push(data));
    const source = await openMicrophone((packet) => {
      level.value = Math.sqrt(packet.reduce((most, sample) => Math.max(most, sample), 0) / 32768);
      send(packet);
    });
    if (signal.aborted) return source.close();
    const socket = new WebSocket(new URL("v1/live", location.href.replace(/^http/, "ws")), ["voxlane", `bearer.${session.key}`]);
    const end = (fault, ...more) => {
      if (ended) return;
      ended = true;
      source.close();
      socket.close();
      fill(status, fault && h("p.fault", { role: "alert" }, fault));
      fill(partial, !fault && !finals.firstChild && t("No speech was found."));
      idle(more);
    };
    const stop = () => {
      source.close();
      send(JSON.stringify({ type: "end" }));
      fill(status, working(t("Finishing…")));
      return new Promise((resolve) => socket.addEventListener("close", resolve));
    };
    const handlers = {
      ready: () => ((ready = true), early.splice(0).forEach(send)),
      partial: ({ text }) => fill(partial, text),
      final: ({ segment }) => (finals.append(h("p", segment.text)), fill(partial)),
      done: ({ job_id }) => end(null, job_id && h("a", { href: path`#jobs/${job_id}` }, t("Open the job"))),
      error: ({ detail }) => end(detail),
    };
    socket.onopen = () => socket.send(JSON.stringify({ type: "start", encoding: "pcm16", sample_rate: source.rate, channels: 1, ...readOptions() }));
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      handlers[message.type]?.(message);
    };
    socket.onclose = () => end(t("The live connection was lost."));
    signal.addEventListener("abort", () => end());
    for (const element of [status, finals, partial]) fill(element);
    fill(controls, button(".recording", [h("span.dot"), t("Stop")], stop, { "data-key": "speak" }), level);
  }

  idle();
  return card(t("Or use the microphone"), controls, h("div.spoken", finals, partial), status);
}
