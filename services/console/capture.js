// On the audio thread: the microphone's samples, as tenths of a second of 16-bit PCM.
registerProcessor("capture", class extends AudioWorkletProcessor {
  packet = new Int16Array(sampleRate / 10);
  filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.packet[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled === this.packet.length) {
        this.port.postMessage(this.packet);
        this.filled = 0;
      }
    }
    return true;
  }
});
