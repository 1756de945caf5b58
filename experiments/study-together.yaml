# Tag schemes crossed with pre-training, which neither paper tried: English into three languages, 3,000 pairs each.
# The monolingual text is each language's side of all 10,293 training lines, most of which no pair uses.
# The corpus is described in docs/results.md. If yours lies elsewhere, add --set data.root=FOLDER.
name: study-together
data:
  root: ../../shared/data
  parallel:
    en-ja: &massive
      train: massive/train.{lang}.gz
      dev: massive/dev.{lang}.gz
      test: massive/test.{lang}.gz
    en-ru: *massive
    en-it: *massive
  monolingual: {en: massive/train.en.gz, it: massive/train.it.gz, ja: massive/train.ja.gz, ru: massive/train.ru.gz}
vocabulary: {size: 4000}
model: {encoder_layers: 2, decoder_layers: 2, feed_forward: 256}
pretraining: {max_steps: 1200, batch_tokens: 1000}
training: {max_steps: 700, batch_tokens: 700, validate_every: 350}
decoding: {beam: 2, length_penalty: 1.5}  # the best of 1, 1.5 and 2 on dev
tasks:
  three: {train: [en-ja, en-ru, en-it]}
sweep:
  task: [three]
  size: [3K]
  pretrain: [none, MASS, JASS]
  tags: [Target, Tsim, TsimNoTarget, Typ-insert]
compare:
  against: [{pretrain: none}, {tags: Target}]
