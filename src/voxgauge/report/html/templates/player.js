// Playing clips and seeking in them. The page has one <audio> element, which its players share.

const audio = byId("audio");
const SECONDS_BEFORE_A_GAP = 0.7; // A missing word is played from this much earlier.
const SECONDS_BY_KEY = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity };

let activePlayer = null; // the player whose file is loading or loaded
let nextFrame = 0; // the request to draw the active player again

// Returns an address at which the browser can seek. A simple server, such as Python's, cannot send
// part of a file, so a served file is first downloaded whole.
async function seekableAddress(address) {
  if (!location.protocol.startsWith("http")) return address;
  const response = await fetch(address).catch(() => null);
  return response?.ok ? URL.createObjectURL(await response.blob()) : address;
}

// Loads a file into an audio element, and resolves to whether the browser can play it.
function openAudio(media, address) {
  return new Promise((resolve) => {
    media.onloadedmetadata = () => resolve(true);
    media.onerror = () => resolve(false);
    media.src = address;
  });
}

function stopPlaying() {
  audio.pause();
  activePlayer?.draw();
  activePlayer = null;
  URL.revokeObjectURL(audio.src);
  audio.removeAttribute("src");
  audio.load();
}

// A play button, a waveform and a clock for one audio file. `node` is its element.
class Player {
  time = 0;
  words = []; // [start, end, node] of each word that lights up while it is said

  // Without an address, the player is disabled. Without an envelope, it has a plain track.
  constructor(address, label, envelope, duration = 0) {
    this.address = address;
    this.label = label;
    this.duration = duration;
    this.button = element("button", "play");
    const drawing = envelope ? [waveform(envelope, ""), waveform(envelope, "played")] : element("i", "track");
    this.wave = element("div", "wave", drawing);
    this.clock = element("span", "duration");
    this.node = element("div", "player", this.button, this.wave, this.clock);
    this.button.disabled = !address;
    this.draw();
    if (address) this.#listenToTheReader();
  }

  #listenToTheReader() {
    withAttributes(this.wave, { role: "slider", tabindex: 0, "aria-label": `Place in ${this.label}`, "aria-valuemin": 0 });
    this.button.onclick = () => {
      if (this.isPlaying) audio.pause();
      else this.seek(() => this.time);
    };
    this.wave.onclick = (event) => {
      const { left, width } = this.wave.getBoundingClientRect();
      this.seek(() => ((event.clientX - left) / width) * this.duration);
    };
    this.wave.onkeydown = (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key in SECONDS_BY_KEY) this.seek(() => this.time + SECONDS_BY_KEY[event.key], this.isPlaying);
      else if (event.key === " " || event.key === "Enter") this.button.click();
      else return;
      event.preventDefault();
    };
  }

  get isPlaying() {
    return activePlayer === this && !audio.paused;
  }

  // Moves to a time, and plays from there unless `plays` is false. The time is given as a function,
  // because it may depend on the duration, which may be known only once the file has loaded.
  async seek(timeToSeek, plays = true) {
    if (activePlayer !== this) {
      stopPlaying();
      activePlayer = this;
      this.opening = seekableAddress(this.address).then((address) => activePlayer === this && openAudio(audio, address));
    }
    const isOpen = await this.opening;
    if (activePlayer !== this) return; // The reader has started another player in the meantime.
    this.node.classList.toggle("missing", !isOpen);
    if (!isOpen) {
      stopPlaying();
      return;
    }
    this.duration ||= audio.duration;
    this.time = Math.max(0, Math.min(timeToSeek(), this.duration - 0.05));
    audio.currentTime = this.time;
    // The promise is rejected if the reader pauses before the sound starts, which does no harm.
    if (plays) audio.play().catch(() => {});
    this.draw();
  }

  // Makes a click on the node play from `start`, if that time is known, and returns the node.
  playOnClick(node, start, end, isTabStop = true) {
    if (start === null || !this.address) return node;
    const hasSoundOfItsOwn = end > start && start < this.duration - 0.2;
    const play = () => this.seek(() => (hasSoundOfItsOwn ? start : start - SECONDS_BEFORE_A_GAP));
    node.classList.add("cue");
    node.onclick = (event) => {
      event.stopPropagation();
      const isSelectingText = !getSelection().isCollapsed && getSelection().containsNode(node, true);
      if (!isSelectingText) play();
    };
    node.onkeydown = (event) => {
      if (event.key !== " " && event.key !== "Enter") return;
      event.preventDefault();
      play();
    };
    return isTabStop ? withAttributes(node, { role: "button", tabindex: 0 }) : node;
  }

  // Gives the node the place and the width that this part of the clip has on the waveform.
  placeOver(node, start, end) {
    node.style.left = `${(100 * Math.min(start, this.duration)) / this.duration}%`;
    node.style.width = `${(100 * (Math.min(end ?? start, this.duration) - start)) / this.duration}%`;
    return node;
  }

  // Marks a part of the waveform, such as a defect or a pause, if its time is known.
  mark(className, start, end, text) {
    if (start !== null) this.wave.prepend(this.placeOver(element("span", className, text), start, end));
  }

  // Updates the button, the played part of the waveform, the clock and the lit word.
  draw() {
    const { time, duration, isPlaying } = this;
    this.button.ariaLabel = `${isPlaying ? "Pause" : "Play"} ${this.label}`;
    this.button.classList.toggle("playing", isPlaying);
    this.wave.style.setProperty("--played", `${duration ? (100 * time) / duration : 0}%`);
    withAttributes(this.wave, { "aria-valuenow": time.toFixed(1), "aria-valuemax": duration, "aria-valuetext": formatTime(time) });
    this.clock.textContent = duration ? formatTime(time || duration) : "";
    for (const [start, end, node] of this.words) {
      const isLit = time > 0 && start <= time && time < end;
      if (isLit === node.classList.contains("lit")) continue;
      node.classList.toggle("lit");
      const box = node.closest(".alignment");
      if (isLit) box.scrollTop = node.offsetTop - box.clientHeight / 2;
    }
  }
}

// Draws the active player at the audio's time, and again in each frame while the audio plays.
function followTheAudio() {
  if (!activePlayer || !audio.readyState) return;
  activePlayer.time = audio.ended ? 0 : audio.currentTime;
  activePlayer.draw();
  cancelAnimationFrame(nextFrame);
  if (!audio.paused) nextFrame = requestAnimationFrame(followTheAudio);
}
for (const type of ["play", "pause", "ended"]) audio.addEventListener(type, followTheAudio);

// Returns a waveform as SVG. The envelope has one base-36 digit for the height of each bar.
function waveform(envelope, className) {
  const svgElement = (tag, attributes) => withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  const bars = [...envelope].map((digit, index) => {
    const height = Math.max(parseInt(digit, 36), 0.8);
    return `M${index + 0.5} ${-height}V${height}`;
  });
  const svg = svgElement("svg", { class: className, viewBox: `0 -42 ${envelope.length} 84`, preserveAspectRatio: "none" });
  svg.append(svgElement("path", { d: bars.join("") }));
  return svg;
}
