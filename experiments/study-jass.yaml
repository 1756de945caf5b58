# Does pre-training help on little parallel text, and does JASS beat MASS? Every pre-training has the same budget.
# The corpora are described in docs/results.md. If yours lie elsewhere, add --set data.root=FOLDER.
name: study-jass
data:
  root: ../../shared/data
  parallel:
    ja-en:
      train: tatoeba-ja-en/train.{lang}.gz
      dev: tatoeba-ja-en/dev.{lang}.gz
      test: tatoeba-ja-en/test.{lang}.gz
  monolingual: {ja: mono/tatoeba.ja.gz, en: mono/tatoeba.en.gz}
vocabulary: {size: 4000}
model: {encoder_layers: 2, decoder_layers: 2, feed_forward: 256}
pretraining: {max_steps: 4500, batch_tokens: 1200}
training: {max_steps: 1000, output_pieces: all}
decoding: {length_penalty: 1.5}  # the best of 1, 1.5 and 2 on dev
sweep:
  pretrain: [none, MASS, BMASS, BRSS.F, JASS, MASS+JASS]
  task: [ja-en, en-ja]
  size: [3K, 10K]
  seed: [1, 2]
compare:
  against: {pretrain: [none, MASS]}
