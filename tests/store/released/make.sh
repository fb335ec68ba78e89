#!/bin/sh
# How these folders were made, with microarray 0.1.0, from the project's example data (see data/README.md).
set -e
data=../../../data
mkdir -p inputs
head -61 $data/spellman800.tsv | cut -f 1-9 > inputs/table.tsv
cut -f 1-9 $data/spellman800.tsv | head -201 > inputs/table200.tsv
awk 'BEGIN { OFS = "\t"; print "id", "up" } NR > 1 { print $1, ($2 + 0 > 0) }' inputs/table.tsv > inputs/binary.tsv
printf '>I\nACGTTGCAAGGCTTAACCGGATATCGCGTATGGCCAATTGGCATGCAT\n' > inputs/genome.fa
printf '##gff-version 3\nI\t.\tgene\t21\t30\t.\t+\t.\tID=g1;Name=ONE1\n' > inputs/genes.gff3

cluster() { name=$1; shift; microarray cluster "$@" -q -o "$name"; }
cluster kmeans kmeans inputs/table.tsv -k 2:4 --stability 5 --most-variable 50 --gene-sets $data/spellman800_phases.gmt
cluster som som inputs/table.tsv --grid 2x2 --no-report
cluster model-based model-based inputs/table.tsv -k 2:3 --models EII,VII --no-report
cluster hierarchical hierarchical inputs/table.tsv -k 3 --axis both --no-report
cluster hierarchical-samples hierarchical inputs/table.tsv --axis samples --no-report
cluster quality quality inputs/table.tsv --diameter 0.6 --no-report
cluster sota sota inputs/table.tsv -k 3 --no-report
cluster adaptive adaptive inputs/table200.tsv --significance 0.6 --no-report
cluster flexico flexico inputs/table.tsv --binary inputs/binary.tsv --em-iterations 2 --no-report
for finder in strings greedy em gibbs gibbs-motif; do
    microarray motif $finder $data/crp0.fa --width 8 --motifs 2 -q --no-report -o $finder
done
microarray run inputs/table200.tsv --promoters $data/spellman800_promoters.fa.gz -k 3 -q --no-report -o run \
    --gene-sets $data/spellman800_phases.gmt --known $data/JASPAR2024_CORE_fungi.meme
microarray prepare inputs/table.tsv --most-variable 50 -q -o prepare
microarray promoters inputs/genome.fa inputs/genes.gff3 --length 15 -q -o promoters
microarray scan em/motifs.meme $data/crp0.fa -q -o scan
microarray scan em/motifs.meme $data/crp0.fa --format bed -q -o scan-bed
microarray compare run/motifs.meme $data/JASPAR2024_CORE_fungi.meme -q -o compare
