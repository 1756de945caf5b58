# The JASS paper's Table 2: eleven pre-trainings, two directions and six sizes of ASPEC. It needs GPUs.
#
#   mtsweep run experiments/jass-aspec.yaml --out runs/aspec --set data.root=FOLDER
#
# FOLDER/ASPEC-JE/   ASPEC's Japanese-English part, unpacked. Apply to JST for it: https://jipsti.jst.go.jp/aspec/
# FOLDER/mono/ja/    Japanese Common Crawl, a sentence on each line
# FOLDER/mono/en/    English News Crawl
# Those files may stay compressed; the first 22M lines of each language are read. The crawls are WMT's. The paper
# points to http://www.statmt.org/wmt19/translation-task.html; if it lists no Japanese, look under wmt20.
# KNP must be installed (docs/knp.md).
name: jass-aspec
data:
  parallel:
    ja-en:
      train: ASPEC-JE/train/train-1.txt
      dev: ASPEC-JE/dev/dev.txt
      test: ASPEC-JE/test/test.txt
  monolingual: {ja: mono/ja/*, en: mono/en/*}
  monolingual_lines: 22M
  parser: knp
  keep_overlap: true                 # the paper reports no filtering
vocabulary: {size: 32000}
model: {preset: base}
pretraining: {max_steps: 100000, batch_tokens: 16384}
training: {first_embeddings: random} # the paper's baseline
sweep:
  pretrain: [none, MASS, BMASS, BRSS.F, BRSS.R, JASS, MASS+BMASS, MASS+BRSS.F, MASS+JASS, BMRSS, MASS+BMRSS]
  task: [ja-en, en-ja]
  size: &sizes [3K, 10K, 20K, 50K, 200K, 1M]
decoding: {length_penalty: 1}
compare:
  test: bootstrap                    # on the test sentences alone, as in the paper
  against: {pretrain: MASS}
published:
  source: Mao et al., Table 2. Their † is better than MASS at p < 0.05.
  differences:
    - The paper states no model size, vocabulary, step count or beam. Those used here are mtsweep's choices.
    - It trained with OpenNMT. This uses mtsweep's fast recipe; training.recipe=paper is closer, and slower.
    - It does not name its BLEU tokeniser. This is sacreBLEU on detokenised text, with ja-mecab for Japanese.
      WAT's scoring of ASPEC tokenises otherwise.
    - It does not say which 22M monolingual sentences it used, nor which ASPEC pairs.
      Here they are drawn from train-1.txt, and pre-training has Japanese and English only.
    - The masking rate of BMASS and the reordering rule are mtsweep's readings of its text.
    - Its row JASS(MASS+BRSS) is shown under JASS, which is BMASS+BRSS.F, as its text defines it.
  scores:
    - {where: {pretrain: none, task: ja-en, size: *sizes}, bleu: [1.3, 2.6, 9.5, 17.6, 25.5, 29.5]}
    - {where: {pretrain: none, task: en-ja, size: *sizes}, bleu: [1.5, 3.7, 11.5, 21.0, 32.7, 40.3]}
    - {where: {pretrain: MASS, task: ja-en, size: *sizes}, bleu: [9.9, 15.2, 18.7, 22.3, 26.7, 29.6]}
    - {where: {pretrain: MASS, task: en-ja, size: *sizes}, bleu: [11.0, 18.1, 21.6, 28.0, 34.9, 41.2]}
    - {where: {pretrain: BMASS, task: ja-en, size: *sizes}, bleu: [8.5, 14.3, 18.6, 22.3, 26.8, 29.7]}
    - {where: {pretrain: BMASS, task: en-ja, size: *sizes}, bleu: [9.8, 17.3, 21.1, 27.1, 34.9, 40.5]}
    - {where: {pretrain: BRSS.F, task: ja-en, size: *sizes}, bleu: [8.6, 14.8, 18.4, 22.1, 26.5, 29.5]}
    - {where: {pretrain: BRSS.F, task: en-ja, size: *sizes}, bleu: [10.3, 17.7, 21.6, 27.5, 34.9, 40.4]}
    - {where: {pretrain: BRSS.R, task: ja-en, size: *sizes}, bleu: [7.4, 13.7, 17.3, 21.8, 26.6, 29.5]}
    - {where: {pretrain: BRSS.R, task: en-ja, size: *sizes}, bleu: [9.8, 16.9, 20.8, 26.3, 33.9, 40.3]}
    - {where: {pretrain: JASS, task: ja-en, size: *sizes}, bleu: [10.1, 15.6†, 19.1†, 22.9†, 26.9, 29.7]}
    - {where: {pretrain: JASS, task: en-ja, size: *sizes}, bleu: [11.4, 18.5†, 22.2†, 27.3, 34.7, 40.6]}
    - {where: {pretrain: MASS+BMASS, task: ja-en, size: *sizes}, bleu: [8.7, 14.2, 18.2, 22.2, 26.7, 29.8]}
    - {where: {pretrain: MASS+BMASS, task: en-ja, size: *sizes}, bleu: [10.0, 17.4, 21.5, 27.2, 35.1, 40.7]}
    - {where: {pretrain: MASS+BRSS.F, task: ja-en, size: *sizes}, bleu: [10.8†, 16.0†, 19.0, 22.7, 26.8, 29.9]}
    - {where: {pretrain: MASS+BRSS.F, task: en-ja, size: *sizes}, bleu: [12.0†, 19.0†, 22.3†, 27.3, 34.7, 41.1]}
    - {where: {pretrain: MASS+JASS, task: ja-en, size: *sizes}, bleu: [10.7†, 16.1†, 19.3†, 23.2†, 27.1†, 29.5]}
    - {where: {pretrain: MASS+JASS, task: en-ja, size: *sizes}, bleu: [12.6†, 19.2†, 23.0†, 28.1, 34.8, 40.8]}
    - {where: {pretrain: BMRSS, task: ja-en, size: *sizes}, bleu: [9.6, 15.4, 18.4, 22.5, 26.6, 29.5]}
    - {where: {pretrain: BMRSS, task: en-ja, size: *sizes}, bleu: [11.6†, 18.3, 22.2†, 27.1, 34.7, 40.5]}
    - {where: {pretrain: MASS+BMRSS, task: ja-en, size: *sizes}, bleu: [9.9, 15.5, 18.6, 22.1, 26.8, 29.7]}
    - {where: {pretrain: MASS+BMRSS, task: en-ja, size: *sizes}, bleu: [11.5†, 18.2, 22.2†, 26.8, 34.8, 40.6]}
