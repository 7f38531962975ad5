// The listener's page. The server keeps all state: the page shows the trial that it is told to.
"use strict";

const ID_PARAMETERS = ["prolific_pid", "listener", "participant", "participant_id", "participantid", "workerid", "pid", "id"];
const PROLIFIC_RETURN = "https://app.prolific.com/submissions/complete?cc=";
const RETRY_SECONDS = 1.5;
const TIMEOUT_SECONDS = 60;
const PAUSE_SECONDS = 0.5; // between the two clips of a trial
const TOO_EARLY = 425;
const TOO_MANY_REQUESTS = 429;
const FULL = 403;

const byId = (id) => document.getElementById(id);
const words = JSON.parse(byId("words").textContent);
const [audio, form, scale, next] = ["audio", "trial", "scale", "next"].map(byId);
const playButtons = [...document.querySelectorAll(".play")];
const choices = [...form.elements.answer];
const parameters = new Map([...new URLSearchParams(location.search)].map(([name, value]) => [name.toLowerCase(), value.trim()]));
const listener = ID_PARAMETERS.map((name) => parameters.get(name)).find(Boolean) ?? ownId();

let trial = null; // the server's state, with `sources`, `heard` and `slot` added
let lastKey = "";

// Returns an id for a listener whose link has none. It is kept in the browser, or else in the link.
function ownId() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  const id = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const key = `listener:${location.pathname}`;
  try {
    if (!localStorage.getItem(key)) localStorage.setItem(key, id);
    return localStorage.getItem(key);
  } catch {
    const address = new URL(location);
    address.searchParams.set("listener", id);
    history.replaceState(null, "", address);
    return id;
  }
}

const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

function say(text) {
  byId("status").textContent = text;
}

function showOnly(id) {
  for (const part of ["welcome", "trial", "finished"]) byId(part).hidden = part !== id;
  byId("keys").hidden = id !== "trial";
}

// Repeats a request until the server accepts or refuses it. That is safe: an answer counts once.
async function send(address, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  for (;;) {
    try {
      const response = await fetch(address, { ...options, signal: AbortSignal.timeout?.(1000 * TIMEOUT_SECONDS) });
      if (response.ok) return { content: await (body ? response.json() : response.blob()) };
      if (response.status === TOO_EARLY) {
        await sleep((await response.json()).wait);
        continue;
      }
      if (response.status < 500 && response.status !== TOO_MANY_REQUESTS) return { refusal: response.status };
    } catch {
      // The network or the server is down. It is tried again below.
    }
    say(words.offline);
    await sleep(RETRY_SECONDS * (1 + Math.random()));
  }
}

async function openSession(start) {
  const { content, refusal } = await send(`session${location.search}`, { listener, start });
  if (content) return show(content);
  showOnly(null);
  say(refusal === FULL ? words.full : words.bad_link);
}

async function show(state) {
  say("");
  if (state.code) {
    showOnly("finished");
    byId("code").textContent = state.code;
    byId("prolific").href = PROLIFIC_RETURN + encodeURIComponent(state.code);
    byId("prolific").hidden = !parameters.has("prolific_pid");
    byId("finished").focus();
  } else if (state.token) {
    await showTrial(state);
  } else {
    showOnly("welcome");
    byId("start").focus({ preventScroll: true });
  }
}

async function showTrial(state) {
  form.reset();
  lock();
  for (const button of playButtons) button.lastElementChild.value = 0;
  const heading = state.practice ? words.practice : words.progress;
  byId("progress").textContent = heading.replace("{number}", state.number).replace("{total}", state.total);
  byId("done").value = (state.number - 1) / state.total;
  showOnly("trial");
  scrollTo(0, 0);

  // A clip is loaded whole before it plays, so that a slow network cannot make it stutter.
  const replies = await Promise.all(playButtons.map((_, slot) => send(`${state.token}/${state.position}/${slot}`)));
  if (replies.some((reply) => reply.refusal)) {
    await sleep(RETRY_SECONDS);
    return openSession(false); // Another tab has answered this trial.
  }
  const sources = replies.map((reply) => URL.createObjectURL(reply.content));
  trial = { ...state, sources, heard: sources.map(() => false), slot: 0 };
  say(words.listen_first);
  refresh();
  playButtons[0].focus();
}

// Stops the sound and turns off every control, until the next trial is ready.
function lock() {
  audio.pause();
  trial?.sources.forEach(URL.revokeObjectURL);
  trial = null;
  for (const control of [...playButtons, scale, next]) control.disabled = true;
}

function refresh() {
  playButtons.forEach((button, slot) => {
    button.classList.toggle("playing", slot === trial?.slot && !audio.paused);
    button.disabled = !trial?.heard.slice(0, slot).every(Boolean);
  });
  scale.disabled = !trial?.heard.every(Boolean);
  next.disabled = scale.disabled || !choices.some((choice) => choice.checked);
}

function play(slot) {
  trial.slot = slot;
  audio.src = trial.sources[slot];
  audio.play().catch((error) => error.name === "AbortError" || say(words.cannot_play));
}

// Media keys can skip ahead, so reaching the end is not enough.
function wasPlayedWhole() {
  let seconds = 0;
  for (let at = 0; at < audio.played.length; at++) seconds += audio.played.end(at) - audio.played.start(at);
  return seconds >= 0.95 * audio.duration - 0.1;
}

audio.addEventListener("ended", async () => {
  if (!trial || trial.heard[trial.slot] || !wasPlayedWhole()) return;
  const [current, slot] = [trial, trial.slot];
  trial.heard[slot] = true;
  refresh();
  if (trial.heard.every(Boolean)) return say("");
  playButtons[slot + 1].focus();
  await sleep(PAUSE_SECONDS);
  if (trial === current && audio.paused) play(slot + 1);
});
audio.addEventListener("timeupdate", () => {
  if (trial && audio.duration) playButtons[trial.slot].lastElementChild.value = audio.currentTime / audio.duration;
});
for (const event of ["play", "pause"]) audio.addEventListener(event, refresh);

playButtons.forEach((button, slot) => button.addEventListener("click", () => {
  if (slot === trial.slot && !audio.paused) audio.pause();
  else play(slot);
}));

form.addEventListener("change", refresh);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (next.disabled) return;
  const [address, answer] = [`${trial.token}/${trial.position}`, Number(form.elements.answer.value)];
  lock();
  say(words.saving);
  const { content } = await send(address, { answer });
  await (content ? show(content) : openSession(false));
});

document.addEventListener("keydown", (event) => {
  if (!trial || event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift") return;
  const isMinus = lastKey === "-" && event.key !== "0";
  lastKey = event.key;
  let choice = choices.find(({ value }) => value === (isMinus ? `-${event.key}` : event.key));
  if (["ArrowUp", "ArrowDown"].includes(event.key) && !choices.includes(event.target)) {
    choice = choices.find(({ checked }) => checked) ?? choices[(choices.length - 1) / 2];
  }
  if (event.code === "KeyP" || event.key === "p") {
    play(Math.max(trial.heard.indexOf(false), 0));
  } else if (choice && !scale.disabled) {
    event.preventDefault();
    choice.click();
    choice.focus();
  }
});

byId("start").addEventListener("click", (event) => {
  event.target.disabled = true;
  openSession(true);
});
openSession(false);
