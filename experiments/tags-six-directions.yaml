# The typology paper's SixDirections setting, Tables 3 and 4: to and from English, and zero-shot. It needs GPUs.
#
#   mtsweep run experiments/tags-six-directions.yaml --out runs/six --set data.root=FOLDER
#
# Get IWSLT17's multilingual task from https://sites.google.com/site/iwsltevaluation2017/TED-tasks, and unpack:
# FOLDER/DeEnItNlRo-DeEnItNlRo/   the training and development data
# FOLDER/en-it/, it-en/, ...      the tst2017.mltlng archive of all twelve directions among en, it, nl and ro
name: tags-six-directions
data:
  parallel:
    en-it: &iwslt
      train: DeEnItNlRo-DeEnItNlRo/train.tags.{pair}.{lang}
      dev:
        - DeEnItNlRo-DeEnItNlRo/IWSLT17.TED.dev2010.{pair}.{lang}.xml
        - DeEnItNlRo-DeEnItNlRo/IWSLT17.TED.tst2010.{pair}.{lang}.xml
      test: &test "{pair}/IWSLT17.TED.tst2017.mltlng.{pair}.{lang}.xml"
      titles: true                   # the paper's Table 1 seems to count them
    en-nl: *iwslt
    en-ro: *iwslt
    it-nl: {test: *test}
    it-ro: {test: *test}
    nl-ro: {test: *test}
  keep_overlap: true                 # the paper reports no filtering
vocabulary: {size: 8000}
model: {preset: base}
training: {recipe: paper, dropout: 0.3, patience: 3, batch_tokens: 25000}
decoding: {beam: 5, length_penalty: 1}
scoring: {detector: langdetect, detect_among: all}
tasks:
  SixDirections:
    train: &supervised [en-it, it-en, en-nl, nl-en, en-ro, ro-en]
    test: [en-it, it-en, en-nl, nl-en, en-ro, ro-en, it-nl, it-ro, nl-it, nl-ro, ro-it, ro-nl]
sweep:
  task: SixDirections
  tags: [Target, Tsim, TsimNoTarget]
compare:
  test: bootstrap                    # on the test sentences alone, with no repeated trainings
  against: {tags: Target}
published:
  source: Hirano, Ouchi and Watanabe, Tables 3 and 4.
  differences:
    - The paper follows the base setting of Vaswani et al. in fairseq, and states no batch size or learning rate.
      Batches here have Vaswani's 25,000 target tokens.
    - It does not name its BLEU tokeniser or its SentencePiece algorithm. This is sacreBLEU's 13a, cased, and BPE.
    - It does not name its dev and test sets. Its line counts are those of dev2010 with tst2010, and of tst2017.
    - It reports no significance test.
    - Its text describes the off-target rate in words. Here it is the share of sentences, among all of langdetect's
      languages.
  scores:
    - {where: {tags: Target, direction: *supervised}, bleu: [27.9, 31.3, 24.9, 27.3, 21.1, 26.2]}
    - where: {tags: Target, direction: &unseen [it-nl, it-ro, nl-it, nl-ro, ro-it, ro-nl]}
      bleu: [3.6, 9.1, 7.1, 7.1, 7.8, 3.5]
      off_target: [66.4, 9.96, 25.2, 8.90, 20.7, 64.6]
    - {where: {tags: Tsim, direction: *supervised}, bleu: [29.9, 33.6, 25.6, 28.0, 21.7, 28.1]}
    - where: {tags: Tsim, direction: *unseen}
      bleu: [9.0, 9.0, 9.2, 7.6, 9.9, 8.2]
      off_target: [18.9, 10.4, 12.8, 5.80, 11.3, 18.1]
    - {where: {tags: TsimNoTarget, direction: *supervised}, bleu: [29.1, 33.2, 25.7, 28.1, 21.2, 28.2]}
    - where: {tags: TsimNoTarget, direction: *unseen}
      bleu: [8.4, 10.0, 9.1, 8.4, 10.1, 7.3]
      off_target: [19.2, 7.85, 14.8, 5.15, 9.33, 17.6]
