"""Greedy Whisper decoding, straight from a checkpoint's files and without transformers.

`recogniser` has the main loop. Only `checkpoint` can be imported without torch. The modules use
these terms:

- A row is one clip in the decoder's batch.
- A step is one call of the decoder, for all rows.
- A pass decodes a clip from its start. The first pass gives the transcript. Later passes answer
  queries about the same audio, and use the same encoder output.
- A guess is a token that the decoder is expected to choose, as a rule taken from the item's text.
  One step verifies several guesses at once, which is known as speculative decoding.
- A frame is 10 ms of the spectrogram. An audio position is 20 ms of the encoder's output.
"""
