// Drawing one item as a card. It has one clip in a report, and one for each system in a comparison.

const MOST_ACCEPTED = 8; // The line of accepted differences lists this many.
const MOST_TAB_STOPS = 12; // In a strip with more stretches, the Tab key skips them.

// Returns the card of an item, with the clips of these systems, which are given by their indices.
function itemCard(item, systems) {
  const detail = item.detail;
  const tags = item.tags.map((tag, index) => tag && element("span", "chip", `${data.columns[index][1]}: ${tag}`));
  const otherPlayers = detail.otherAudio.map(([label, source, envelope]) => {
    const player = new Player(data.sources[source], label, envelope);
    player.button.append(label);
    return player.node;
  });
  const head = element("div", "item-head",
    link(`#${new URLSearchParams({ id: item.id })}`, "item-id", item.id),
    tags,
    item.isEmbedded && element("span", "chip embedded", "audio embedded"),
    element("div", "others", otherPlayers));
  const clips = systems.map((system) => clipBlock(item, detail, detail.clips[system]));
  const card = element("article", "card item",
    head,
    isComparison && textBlock(item, detail),
    element("div", `takes ${isComparison ? "several" : "single"}`, clips));
  card.id = `item-${item.index}`;
  return card;
}

// Returns the item's text. A dialogue has a line for each turn.
function textBlock(item, { turns }) {
  if (turns.length < 2) return paragraph("text", item.facts.text);
  return element("div", "text", turns.map(([speaker, text]) => paragraph("", element("span", "chip", speaker), " ", text)));
}

// Returns all that is shown of one clip: its words, its defects, its player and its values.
function clipBlock(item, detail, clip) {
  const name = data.systems[clip.system];
  const player = new Player(clip.address, isComparison ? name : "clip", clip.envelope, clip.duration);
  const words = alignmentLine(clip, player);
  const failure = clip.failure && element("li", "", element("span", "chip flag", `failed: ${clip.failure}`), ` ${data.failedClip}`);
  const flags = element("ul", "flags", failure, clip.defects.map((defect) => defectLine(defect, player)));
  for (const [start, end] of clip.pauses) {
    const hasRoomForText = end - start > 0.12 * clip.duration;
    player.mark("pause", start, end, hasRoomForText && formatTime(end - start));
  }
  const findings = element("div", "findings",
    words,
    acceptedLine(item, detail, clip),
    flags,
    clip.remarks.map((remark) => element("p", "remark", remark)),
    !clip.address && !clip.failure && element("p", "remark", "No file holds the audio that was scored."),
    transcriptList(clip, detail.humanTranscripts));
  const sound = element("div", "",
    player.node,
    clip.stretches.map(([metricName, stretches]) => stretchStrips(metricName, stretches, player)),
    valueList(clip.values));
  if (!isComparison) return element("div", "take", element("div", "", textBlock(item, detail), findings), sound);
  const report = data.reports[clip.system];
  const title = report ? link(`${report}&${new URLSearchParams({ id: item.id })}`, "report", name) : name;
  return element("div", "take", element("b", "system", title), sound, findings);
}

// Returns the alignment of the text with the transcript, and marks its errors on the waveform.
// Each word that has a time plays from there when it is clicked.
function alignmentLine({ alignment, times }, player) {
  let step = 0;
  // A missing word has no time of its own, so it is put where the word before it ended.
  let lastEnd = times.length ? 0 : null;
  const nodes = alignment.map(([operation, blame, expected, written]) => {
    const spans = expected.map((_, index) => {
      const startIndex = 2 * (step + index);
      return [times[startIndex] ?? null, times[startIndex + 1] ?? null];
    });
    step += expected.length;
    const start = spans[0][0] ?? lastEnd;
    lastEnd = spans.at(-1)[1] ?? lastEnd;
    const playable = (words) => words.map((word, index) => playableWord(word, spans[index], player));

    if (operation === "match") return [element("span", "", playable(expected)), " "];
    if (operation === "accepted") {
      return [element("span", "word accepted", expected.join(""), " ≈ ", element("ins", "", playable(written))), " "];
    }
    player.mark(`error ${operation}`, start, lastEnd);
    const error = element("span", `word ${operation} ${blame}`,
      operation !== "insertion" && element("del", "", expected.join("")),
      operation === "substitution" && " ",
      operation !== "deletion" && element("ins", "", playable(written)),
      blame in data.blame && element("sup", "", blame));
    return [player.playOnClick(error, start, operation === "deletion" ? start : lastEnd), " "];
  });
  return nodes.length > 0 && paragraph("alignment", nodes);
}

// Returns a word that plays when it is clicked and lights up while it is said, if it has a time.
function playableWord(word, [start, end], player) {
  if (start === null) return word;
  const node = player.playOnClick(element("span", "", word.trimEnd()), start, end, false);
  player.words.push([start, end, node]);
  return [node, word.endsWith(" ") && " "];
}

// Returns the transcript that counts in WER, which is the first of those with the lowest WER.
function countedTranscript({ transcripts }) {
  return transcripts.reduce((best, other) => (other.rate < best.rate ? other : best), transcripts[0]);
}

// For a clip without a wrong word, returns a line on where its transcript differs from the text.
function acceptedLine(item, { turns }, clip) {
  const hasWrongWords = item.faults[clip.system].includes("errors");
  if (clip.failure || hasWrongWords || !item.facts.text || !clip.transcripts.length) return null;
  const text = turns.length > 1 ? turns.map(([, words]) => words).join(" ") : item.facts.text;
  const phrases = differingParts(text, countedTranscript(clip).text).map(([expected, written]) => {
    if (!written) return `nothing for “${expected}”`;
    return expected ? `“${written}” for “${expected}”` : `an added “${written}”`;
  });
  if (!phrases.length) return null;
  const listed = phrases.slice(0, MOST_ACCEPTED).join(", ");
  const rest = phrases.length > MOST_ACCEPTED ? `, and ${phrases.length - MOST_ACCEPTED} more` : "";
  return element("p", "remark accepted-line", element("b", "", "Accepted in the transcript: "), listed + rest);
}

// Returns a closed list of the clip's transcripts, and of those of the human recording.
function transcriptList(clip, humanTranscripts) {
  const line = (label, text) => element("p", "", element("b", "", `${label}: `), element("bdi", "", text || "(nothing)"));
  const own = clip.transcripts.map((transcript) => {
    if (transcript.rate === null) return line(transcript.recogniser, transcript.text);
    const rate = formatValue({ unit: "%" }, transcript.rate);
    const role = transcript === countedTranscript(clip) ? "counts" : "does not count";
    return line(`${transcript.recogniser} (WER ${rate}, ${role})`, transcript.text);
  });
  const human = humanTranscripts.map(([recogniser, text]) => line(`${recogniser}, on the human recording`, text));
  const all = [...own, ...human];
  return all.length > 0 && element("details", "", element("summary", "", all.length > 1 ? "Transcripts" : "Transcript"), all);
}

// Returns a defect's name, time and reason, and marks the defect on the waveform.
function defectLine({ name, reason, span: [start, end] }, player) {
  let place = "";
  if (start !== null) place = end > start ? `${formatTime(start)} to ${formatTime(end)}` : `at ${formatTime(start)}`;
  player.mark("flagged", start, end);
  const chip = withAttributes(element("span", "chip flag", withSpaces(name)), { title: data.defects[name] ?? "" });
  const line = element("span", "",
    chip, " ",
    place && [element("span", "place", place), " "],
    element("bdi", "", reason || data.defects[name]));
  return element("li", "", player.playOnClick(line, start, end));
}

// Returns strips under the waveform that have a metric's value for each stretch of the clip.
// A stretch is redder the further its value is from the best one.
function stretchStrips(metricName, stretches, player) {
  const metric = data.metricsByName[metricName];
  if (!metric) return [];
  const values = stretches.map(([value]) => value);
  const best = metric.better === "lower" ? Math.min(...values) : Math.max(...values);
  const strips = [];
  let lastStart = Infinity;
  for (const [value, label, ticks] of stretches) {
    // A metric may go through the clip more than once, as in windows and then in quarters.
    if (ticks[0] < lastStart) strips.push(element("div", "drift"));
    lastStart = ticks[0];
    const figure = formatValue({ ...metric, decimals: 2 }, value);
    const redness = Math.min(50, 170 * Math.abs(best - value));
    const cell = element("span", "", element("i", "", label && `${label} `), element("b", "", figure));
    cell.title = `${metric.title} ${label}: ${figure}`;
    cell.style.background = `color-mix(in srgb, var(--bad) ${redness}%, var(--soft))`;
    const [start, end] = secondsOf(ticks);
    if (start !== null) {
      player.playOnClick(cell, start, end, stretches.length <= MOST_TAB_STOPS);
      player.placeOver(cell, start, end);
    }
    strips.at(-1).append(cell);
  }
  return element("div", "strips", strips, element("small", "", `${metric.title} along the clip; redder is worse`));
}

// Returns the clip's value of each metric. Pointing at one shows what the metric means.
function valueList(values) {
  const entries = data.metrics.map((metric, index) => {
    if (values[index] === null) return null;
    const entry = element("div", "", element("dt", "", metric.title), element("dd", "", formatValue(metric, values[index])));
    return withAttributes(entry, { title: metric.meaning });
  });
  return element("dl", "values", entries);
}
