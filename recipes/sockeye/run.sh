#!/usr/bin/env bash
# Trains with Sockeye 3, adapts with ida-nmt, and serves with Sockeye. Run it in the folder of a project that has
# generic data and a domain, such as recipes/multi30k, with raw source text as standard input:
#
#     source scripts/install_peers.sh sockeye3
#     cd recipes/multi30k
#     echo "How can I help you?" | bash ../sockeye/run.sh en de --max-updates 5000
#
# The arguments after the languages go to sockeye-train.
set -euo pipefail
source=$1 target=$2
shift 2
prepared=runs/prepared served=runs/export/sockeye

ida-nmt prepare >&2
# Sockeye validates on a part of the prepared text, and trains on the rest.
for language in "$source" "$target"; do
    head -n 500 "$prepared/train.$language" > "runs/sockeye-dev.$language"
    tail -n +501 "$prepared/train.$language" > "runs/sockeye-train.$language"
done
"$SOCKEYE3_PYTHON" -m sockeye.train --output runs/sockeye --use-cpu --decode-and-evaluate 0 \
    --source "runs/sockeye-train.$source" --target "runs/sockeye-train.$target" \
    --validation-source "runs/sockeye-dev.$source" --validation-target "runs/sockeye-dev.$target" \
    --num-layers 3 --transformer-model-size 256 --transformer-attention-heads 4 \
    --transformer-feed-forward-num-hidden 1024 --batch-size 1024 --checkpoint-interval 500 \
    --initial-learning-rate 0.001 --learning-rate-warmup 1000 "$@" < /dev/null >&2

ida-nmt adapt --model runs/sockeye --bpe-codes $prepared/bpe.codes \
    --truecaser $prepared/truecase.source --truecaser $prepared/truecase.target >&2
ida-nmt export --format sockeye >&2

sacremoses -q -l "$source" normalize tokenize truecase -m $served/truecase.source |
    subword-nmt apply-bpe -c $served/bpe.codes |
    "$SOCKEYE3_PYTHON" -m sockeye.translate --models $served --use-cpu --quiet |
    sed -E 's/@@( |$)//g' |
    sacremoses -q -l "$target" detruecase detokenize
