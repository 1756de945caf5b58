# The typology paper's ThreeDirections setting, Tables 2 and 5: English into three languages. It needs GPUs.
#
#   mtsweep run experiments/tags-three-directions.yaml --out runs/three --set data.root=FOLDER
#
# Get IWSLT17's multilingual task from https://sites.google.com/site/iwsltevaluation2017/TED-tasks, and unpack:
# FOLDER/DeEnItNlRo-DeEnItNlRo/   the training and development data
# FOLDER/en-it/, it-en/, ...      the tst2017.mltlng archive of each direction to or from English
name: tags-three-directions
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
  keep_overlap: true                 # the paper reports no filtering
vocabulary: {size: 8000}
model: {preset: base}
training: {recipe: paper, dropout: 0.3, patience: 3, batch_tokens: 25000}
decoding: {beam: 5, length_penalty: 1}
tasks:
  ThreeDirections: {train: &directions [en-it, en-nl, en-ro]}
sweep:
  task: ThreeDirections
  tags: [Target, Tsim, TsimNoTarget, Typ-insert]
compare:
  test: bootstrap                    # on the test sentences alone, with no repeated trainings
  against: {tags: Target}
published:
  source: Hirano, Ouchi and Watanabe, Tables 2 and 5.
  differences:
    - The paper follows the base setting of Vaswani et al. in fairseq, and states no batch size or learning rate.
      Batches here have Vaswani's 25,000 target tokens.
    - It does not name its BLEU tokeniser or its SentencePiece algorithm. This is sacreBLEU's 13a, cased, and BPE.
    - It does not name its dev and test sets. Its line counts are those of dev2010 with tst2010, and of tst2017.
    - It reports no significance test.
  scores:
    - {where: {tags: Target, direction: *directions}, bleu: [29.3, 25.8, 22.1]}
    - {where: {tags: Tsim, direction: *directions}, bleu: [29.3, 26.4, 21.6]}
    - {where: {tags: TsimNoTarget, direction: *directions}, bleu: [30.8, 27.8, 23.0]}
    - {where: {tags: Typ-insert, direction: *directions}, bleu: [28.3, 25.2, 20.9]}
