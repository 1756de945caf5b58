# The JASS paper's Table 3: Japanese and Russian, with a model for each direction (UNI) and one for all (M2M).
#
#   mtsweep run experiments/jass-jarunc.yaml --out runs/jarunc --set data.root=FOLDER
#
# FOLDER/JaRuNC/     a clone of https://github.com/aizhanti/JaRuNC
# FOLDER/mono/ja/    Japanese Common Crawl, a sentence on each line
# FOLDER/mono/en/    English News Crawl
# FOLDER/mono/ru/    Russian News Crawl
# Those files may stay compressed; the first 22M lines of each language are read. The crawls are WMT's. The paper
# points to http://www.statmt.org/wmt19/translation-task.html; if it lists no Japanese, look under wmt20.
# KNP must be installed (docs/knp.md).
name: jass-jarunc
data:
  parallel:
    ja-ru: &jarunc
      train: JaRuNC/{pair}/train.{lang}
      dev: JaRuNC/{pair}/dev.{lang}
      test: JaRuNC/{pair}/test.{lang}
    en-ja: *jarunc
    en-ru: *jarunc
  monolingual: {ja: mono/ja/*, en: mono/en/*, ru: mono/ru/*}
  monolingual_lines: 22M
  parser: knp
  keep_overlap: true                 # the paper reports no filtering
vocabulary: {size: 32000}
model: {preset: base}
pretraining: {max_steps: 100000, batch_tokens: 16384}
tasks:
  M2M:
    train: [ja-ru, ru-ja, ja-en, en-ja, ru-en, en-ru]
    dev: [ja-ru, ru-ja]
    test: [ja-ru, ru-ja]
    temperature: 100                 # all pairs come up about equally often
training: {first_embeddings: random} # the paper's baseline
sweep:
  pretrain: [none, MASS, BMASS, BRSS.F, JASS, MASS+JASS]
  task: [ja-ru, ru-ja, M2M]          # the first two are UNI
decoding: {length_penalty: 1}
compare:
  test: bootstrap                    # on the test sentences alone, as in the paper
  against: {pretrain: MASS}
published:
  source: Mao et al., Table 3. Their † is better than MASS at p < 0.05.
  differences:
    - The paper states no model size, vocabulary, step count or beam. Those used here are mtsweep's choices.
    - It trained with OpenNMT. This uses mtsweep's fast recipe; training.recipe=paper is closer, and slower.
    - It does not name its BLEU tokeniser. This is sacreBLEU on detokenised text, with ja-mecab for Japanese.
    - It does not say which 22M monolingual sentences it used.
    - The masking rate of BMASS and the reordering rule are mtsweep's readings of its text.
    - Its row JASS(MASS+BRSS) is shown under JASS, which is BMASS+BRSS.F, as its text defines it.
    - Its row BRSS is shown under BRSS.F.
    - Its text calls M2M bidirectional, but its Table 1 lists all three pairs. Here M2M learns all six directions.
  scores:
    - {where: {pretrain: none, task: [ja-ru, ru-ja]}, bleu: [0.50, 0.72]}
    - {where: {pretrain: none, task: M2M, direction: [ja-ru, ru-ja]}, bleu: [1.70, 4.49]}
    - {where: {pretrain: MASS, task: [ja-ru, ru-ja]}, bleu: [0.96, 2.84]}
    - {where: {pretrain: MASS, task: M2M, direction: [ja-ru, ru-ja]}, bleu: [3.08, 6.54]}
    - {where: {pretrain: BMASS, task: [ja-ru, ru-ja]}, bleu: [0.97, 2.77]}
    - {where: {pretrain: BMASS, task: M2M, direction: [ja-ru, ru-ja]}, bleu: [3.57†, 7.12†]}
    - {where: {pretrain: BRSS.F, task: [ja-ru, ru-ja]}, bleu: [0.85, 2.36]}
    - {where: {pretrain: BRSS.F, task: M2M, direction: [ja-ru, ru-ja]}, bleu: [3.11, 6.98†]}
    - {where: {pretrain: JASS, task: [ja-ru, ru-ja]}, bleu: [1.20, 3.08]}
    - {where: {pretrain: JASS, task: M2M, direction: [ja-ru, ru-ja]}, bleu: [3.36, 7.92†]}
    - {where: {pretrain: MASS+JASS, task: [ja-ru, ru-ja]}, bleu: [1.07, 3.45†]}
    - {where: {pretrain: MASS+JASS, task: M2M, direction: [ja-ru, ru-ja]}, bleu: [3.02, 7.06†]}
