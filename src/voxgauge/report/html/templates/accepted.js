// Finding where a transcript without an error still differs from its text, to show what was accepted.

// A token is one character of a script that has no spaces, or else a word with any signs inside it.
const TOKEN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[^\s\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+/gu;
const MOST_TOKEN_PAIRS = 1_000_000; // Comparing more than this would make the list slow.

// Returns the tokens of a text, each with its place and with a key that ignores case and punctuation.
function tokensOf(text) {
  const tokens = [...text.matchAll(TOKEN)].map((match) => ({
    key: match[0].toLowerCase().normalize("NFKC").replace(/(?![%&@#])\p{P}/gu, ""),
    start: match.index,
    end: match.index + match[0].length,
  }));
  return tokens.filter((token) => token.key);
}

// Returns [part of the text, part of the transcript] for each place where the two differ.
// One of the two parts may be empty. Very long texts are not compared, and give an empty list.
function differingParts(text, transcript) {
  const [expected, written] = [tokensOf(text), tokensOf(transcript)];
  if (expected.length * written.length > MOST_TOKEN_PAIRS) return [];
  const quote = (source, tokens) => {
    if (!tokens.length) return "";
    return source.slice(tokens[0].start, tokens.at(-1).end).replace(/[.,;:!?。，！？]+$/u, "");
  };
  const parts = [];
  let [nextExpected, nextWritten] = [0, 0];
  for (const [i, j] of [...sharedTokens(expected, written), [expected.length, written.length]]) {
    if (i > nextExpected || j > nextWritten) {
      parts.push([quote(text, expected.slice(nextExpected, i)), quote(transcript, written.slice(nextWritten, j))]);
    }
    [nextExpected, nextWritten] = [i + 1, j + 1];
  }
  return parts;
}

// Returns the longest common subsequence of two lists of tokens, as pairs of indices.
function sharedTokens(first, second) {
  // longest[i][j] is the length of that subsequence for the tokens from i and from j on.
  const longest = Array.from({ length: first.length + 1 }, () => new Uint16Array(second.length + 1));
  for (let i = first.length - 1; i >= 0; i--) {
    for (let j = second.length - 1; j >= 0; j--) {
      if (first[i].key === second[j].key) longest[i][j] = longest[i + 1][j + 1] + 1;
      else longest[i][j] = Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const pairs = [];
  let [i, j] = [0, 0];
  while (i < first.length && j < second.length) {
    if (first[i].key === second[j].key) pairs.push([i++, j++]);
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return pairs;
}
