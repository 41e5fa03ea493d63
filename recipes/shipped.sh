#!/usr/bin/env bash
# Train the three shipped models: recipes/shipped.sh DATA OUT [default|dsf-net-small|swin-paff-small|ports]
#
# DATA holds ssdd/, ls-ssdd-sample/ and images/; docs/default-model.md says what each is. The budgets are the steps
# that the shipped weights had. They take minutes on a GPU, and up to half a day on two cores. `ports` is not shipped,
# and is trained only when named.
set -euo pipefail
data=$1 out=$2 only=${3:-}

images=$data/images
python "$(dirname "$0")/backgrounds.py" "$out/backgrounds" --ls-ssdd "$data/ls-ssdd-sample" --land \
    "$images/spain_earth_engine_db.tif" "$images/wetland_utm_db.tif" "$images/yasur_umbra_rotated.tiff" \
    "$images/kerala_200m.tif:0,0,837,900" \
    "$images/hatteras_200m_vv.tiff:200,0,769,230" "$images/hatteras_200m_vh.tiff:200,0,769,230"

train() {
    [[ -z $only || $only == "${1%-first}" ]] || return 0
    sarship train --model "${1%-first}" --data "$data/ssdd" --out "$out/$1" --resume \
        --set windows.backgrounds="$out/backgrounds" --set windows.simulated=0.3 "${@:2}"
}

train default-first --steps 15207 --set batch=64 --set averaging=0.999 --set windows.easing=0 --set threshold=0.36
train default --init "$out/default-first" --steps 5000 --set batch=16 --set rate=0.0004 --set cooldown=0.8 \
    --set windows.simulated=0.35 --set windows.background_share=0.12 --set windows.mined=0.15 \
    --set windows.mined_from=24000 --set seed=2 --set blend=0.35 --set threshold=0.36
train dsf-net-small --steps 2326 --set batch=48 --set int8=false
train swin-paff-small --steps 2841 --set batch=16 --set closing=0.15 --set int8=false

[[ $only == ports ]] || exit 0
ports() {
    sarship train --data "$data/ssdd" --out "$out/$1" --resume --set batch=24 --set repeats=2 \
        --set windows.backgrounds="$out/backgrounds" --set windows.ports=0.45 "${@:2}"
}

ports ports-first --init default --steps 19365 --set rate=0.0012 --set cooldown=0.7 --set windows.simulated=0.42 \
    --set windows.background_share=0.09 --set windows.rotated_boxes="$data/ssdd/RotatedAnnotations" --set seed=3 \
    --set blend=0.3 --set threshold=0.32
ports ports --init "$out/ports-first" --steps 8000 --set rate=0.0004 --set cooldown=0.8 --set windows.simulated=0.36 \
    --set windows.background_share=0.11 --set windows.mined=0.13 --set windows.mined_from=40000 --set seed=4 \
    --set blend=0.35 --set threshold=0.35
