// Reading the data that pages.py and items.py put into the page.

const data = JSON.parse(byId("data").textContent);
const lines = byId("lines").firstChild.data.split("\n");
const isComparison = data.systems.length > 1;

// One item, with a clip for each system. Lists about its clips are in the order of `data.systems`.
class Item {
  #facts;

  constructor([id, tags, faults, isEmbedded], index) {
    this.id = id;
    this.tags = tags; // its value in each of `data.columns`
    this.faults = faults; // for each clip: "failed", or "errors" and the names of its defects
    this.isEmbedded = isEmbedded; // whether its audio is inside the page
    this.index = index; // its place in the default order
  }

  // What searching and sorting need: `text`, `transcripts`, and each clip's `values` and `wrongWords`.
  get facts() {
    this.#facts ??= JSON.parse(lines[2 * this.index + 1]);
    return this.#facts;
  }

  // What only its card needs. It is parsed again each time, so that a large page needs little memory.
  get detail() {
    const detail = JSON.parse(lines[2 * this.index + 2]);
    return { ...detail, clips: detail.clips.map((clip, system) => this.#unpack(clip, system, detail)) };
  }

  // Returns a clip as an object, with its texts in place of their numbers.
  #unpack([source, envelope, alignment, ticks, transcripts, extras], system, detail) {
    const values = this.facts.values[system];
    return {
      system,
      address: data.sources[source],
      envelope,
      values,
      duration: values.at(-1),
      alignment: detail.alignments[alignment],
      times: secondsOf(ticks), // the start and the end of each step of the alignment, in turn
      transcripts: transcripts.map(([label, text], index) => ({
        recogniser: data.phrases[label],
        text: this.facts.transcripts[text],
        rate: extras.rates?.[index] ?? null, // its own WER, if the clip has several transcripts
      })),
      failure: extras.failure,
      pauses: (extras.pauses ?? []).map(secondsOf),
      defects: (extras.defects ?? []).map(([name, reason, span]) => ({
        name: data.phrases[name],
        reason: data.phrases[reason],
        span: secondsOf(span),
      })),
      stretches: extras.stretches ?? [],
      remarks: (extras.remarks ?? []).map((remark) => data.phrases[remark]),
    };
  }
}

const items = JSON.parse(lines[0]).map((entry, index) => new Item(entry, index));

// Turns ticks, the hundredths of a second from each time to the next, into times in seconds.
// An unknown time becomes null.
function secondsOf(ticks) {
  let sum = 0;
  return ticks.map((tick) => {
    sum += tick;
    return sum < 0 ? null : sum / 100;
  });
}
