# All eleven rows of the JASS paper's Table 2, in both directions. It is far too short to rank them: it shows that
# they run, and is a starting point for a longer study. The corpora are those of tatoeba-ja-en.yaml.
name: jass-all-rows
data:
  root: ../../shared/data
  parallel:
    ja-en:
      train: tatoeba-ja-en/train.{lang}.gz
      dev: tatoeba-ja-en/dev.{lang}.gz
      test: tatoeba-ja-en/test.{lang}.gz
  monolingual: {ja: mono/tatoeba.ja.gz, en: mono/tatoeba.en.gz}
vocabulary: {size: 6000}
model: {width: 64, feed_forward: 256, encoder_layers: 2, decoder_layers: 2}
pretraining: {max_steps: 240, batch_tokens: 800}
training: {max_steps: 150}
decoding: {beam: 1}
sweep:
  pretrain: [none, MASS, BMASS, BRSS.F, BRSS.R, JASS, MASS+BMASS, MASS+BRSS.F, MASS+JASS, BMRSS, MASS+BMRSS]
  task: [ja-en, en-ja]
  size: [3K]
compare:
  against: {pretrain: MASS}
