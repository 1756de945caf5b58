# Does Tsim beat Target in directions that were never trained? The typology paper's SixDirections, on MASSIVE.
# Each pair has its own third of the training text, so no sentence is seen in more than two languages.
# The corpus is described in docs/results.md. If yours lies elsewhere, add --set data.root=FOLDER.
name: study-tags
data:
  root: ../../shared/data
  parallel:
    en-it: &trained
      train: massive/train.{lang}.gz
      dev: massive/dev.{lang}.gz
      test: massive/test.{lang}.gz
      slice: [0, 3431]
    en-nl: {<<: *trained, slice: [3431, 6862]}
    en-ro: {<<: *trained, slice: [6862, 10293]}
    it-nl: &unseen {test: "massive/test.{lang}.gz"}
    it-ro: *unseen
    nl-ro: *unseen
vocabulary: {size: 3000}
model: {encoder_layers: 2, decoder_layers: 2, feed_forward: 256}
training: {max_steps: 1200, batch_tokens: 900, validate_every: 400}
decoding: {beam: 2}
tasks:
  six:
    train: [en-it, en-nl, en-ro, it-en, nl-en, ro-en]
    test: [en-it, en-nl, en-ro, it-en, nl-en, ro-en, it-nl, nl-it, it-ro, ro-it, nl-ro, ro-nl]
    pivot: en
sweep:
  task: [six]
  tags: [Target, Tsim, TsimNoTarget, Typ-insert]
  model.norm: [pre, post]
compare:
  against: {tags: Target}
