# Does MASS pre-training help Japanese-to-English translation, with 3,000 pairs and with all 67,178?
# The corpora are described in docs/results.md. If yours lie elsewhere, add --set data.root=FOLDER.
name: tatoeba-ja-en
data:
  root: ../../shared/data
  parallel:
    ja-en:
      train: tatoeba-ja-en/train.{lang}.gz
      dev: tatoeba-ja-en/dev.{lang}.gz
      test: tatoeba-ja-en/test.{lang}.gz
  monolingual: {ja: mono/tatoeba.ja.gz, en: mono/tatoeba.en.gz}
vocabulary: {size: 6000}
model: {preset: tiny}
pretraining: {max_steps: 3500, batch_tokens: 1500}
sweep:
  pretrain: [none, MASS]
  task: [ja-en]
  size: [3K, all]
overrides:
  # The default would train for about 9 epochs. This is 2.3, which takes under 10 minutes on one core.
  - {where: {size: all}, set: {training.max_steps: 1800, training.batch_tokens: 900}}
compare:
  against: {pretrain: none}
