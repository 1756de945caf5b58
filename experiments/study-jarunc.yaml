# The one published setting whose parallel text is open: the UNI columns of the JASS paper's Table 3.
# The corpora are described in docs/results.md. If yours lie elsewhere, add --set data.root=FOLDER.
name: study-jarunc
data:
  root: ../../shared/data
  parallel:
    ja-ru:
      train: jarunc/ja-ru/train.{lang}.gz
      dev: jarunc/ja-ru/dev.{lang}.gz
      test: jarunc/ja-ru/test.{lang}.gz
  monolingual:
    ja: [jarunc/ja-ru/train.ja.gz, mono/common-voice.ja.gz]
    ru: [jarunc/ja-ru/train.ru.gz, mono/common-voice.ru.gz]
vocabulary: {size: 5000}
model: {encoder_layers: 2, decoder_layers: 2, feed_forward: 256}
pretraining: {max_steps: 4500, batch_tokens: 1200}
decoding: {length_penalty: 2}  # the best of 1, 1.5, 2 and 3 on dev
sweep:
  pretrain: [none, JASS]  # JASS is the best on the dev set of study-jass
  task: [ja-ru, ru-ja]
published:
  source: Mao et al., Table 3.
  differences:
    - The paper pre-trains on 22M crawled sentences a language, English too. This has under 45,000, with no English.
    - It does not name its BLEU tokeniser. This is sacreBLEU on detokenised text, with ja-mecab for Japanese.
    - It states no model size, and used KNP. This is a very small model, with the built-in parser.
  scores:
    - {where: {pretrain: none, task: [ja-ru, ru-ja]}, bleu: [0.50, 0.72]}
    - {where: {pretrain: JASS, task: [ja-ru, ru-ja]}, bleu: [1.20, 3.08]}
